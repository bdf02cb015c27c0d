#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

#include "npuref/core/tensor.h"
#include "npuref/io/mapped_file.h"

namespace npuref::io {

// One tensor from a file that states its own type, as told by its extension: an .npy, or a .safetensors that
// holds `name` or only one tensor. Nothing for any other file, which is raw bytes.
std::optional<Tensor> parse_typed_file(const std::filesystem::path& path, const Bytes& bytes,
                                       std::string_view name);

// A port's output from a file of any of these kinds; a raw one takes the placeholder's type.
Tensor read_output_file(const std::filesystem::path& path, std::string_view name, const Tensor& placeholder);

}  // namespace npuref::io
