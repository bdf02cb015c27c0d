#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "npuref/core/tensor.h"
#include "npuref/io/mapped_file.h"

namespace npuref::io {

inline constexpr std::size_t kMaxHeaderBytes = 16 << 20;

using Metadata = std::map<std::string, std::string>;

struct TensorFile {
  NamedTensors tensors;  // read in the order of their names
  Metadata metadata;
};

// Tensors are views of the bytes, copied only if misaligned. Anything malformed throws Error.
TensorFile parse_safetensors(const Bytes& bytes);
TensorFile read_safetensors(const std::filesystem::path& path);

// Equal contents give equal bytes, and the file appears whole or not at all. What safetensors cannot say
// (e1m2, an odd count of FP4) is written as flat packed U8.
void write_safetensors(const std::filesystem::path& path, const TensorFile& file);

}  // namespace npuref::io
