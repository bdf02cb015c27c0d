#pragma once

#include <filesystem>
#include <functional>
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

// A tensor that is read only if it is wanted, so that a file may hold others of types that we lack.
struct StoredTensor {
  std::string name;
  std::function<Tensor()> load;  // throws Error
};

struct TensorIndex {
  std::vector<StoredTensor> tensors;
  Metadata metadata;
};

bool looks_like_safetensors(const Bytes& bytes);
TensorIndex index_safetensors(const Bytes& bytes);

// Tensors are views of the bytes, copied only if misaligned. Anything malformed throws Error.
TensorFile parse_safetensors(const Bytes& bytes);
TensorFile read_safetensors(const std::filesystem::path& path);

// False for e1m2, which safetensors lacks, and for FP4 with an odd last dim, which PyTorch cannot load.
bool can_store_type(const Tensor& tensor);

// Equal contents give equal bytes, and the file appears whole or not at all. A tensor whose type
// cannot be stored is written as flat packed U8.
void write_safetensors(const std::filesystem::path& path, const TensorFile& file);

}  // namespace npuref::io
