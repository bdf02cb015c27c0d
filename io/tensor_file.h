#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

#include "npuref/core/signature.h"
#include "npuref/core/tensor.h"
#include "npuref/io/mapped_file.h"

// Tensors from .safetensors, .npy, .npz and .pt files, which state their types, and from raw bytes.
namespace npuref::io {

// The tensor that the file holds under `name`, or its only one. Nothing for a raw file.
std::optional<Tensor> parse_typed_file(const std::filesystem::path& path, const Bytes& bytes,
                                       std::string_view name);

// A port's output from a file of any of these kinds; a raw one takes the placeholder's type.
Tensor read_output_file(const std::filesystem::path& path, std::string_view name, const Tensor& placeholder);

// All the outputs from one file: by name, or from a tuple in signature order. Any other tensor comes back
// under its own name, without data. Throws Error for a case file, which holds no outputs.
NamedTensors read_output_bundle(const std::filesystem::path& path, const Signature& signature);

}  // namespace npuref::io
