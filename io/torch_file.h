#pragma once

#include "npuref/io/safetensors.h"

namespace npuref::io {

// The tensors in a file from torch.save, named by their place in its dicts, lists and tuples, as in "go.0". A
// lone tensor has an empty name. No code that the file names is run. Throws Error, also if it has no tensor.
std::vector<StoredTensor> index_torch_file(const Bytes& bytes);

}  // namespace npuref::io
