#include "npuref/io/tensor_file.h"

#include <fmt/format.h>

#include "npuref/core/signature.h"
#include "npuref/io/npy.h"
#include "npuref/io/raw.h"
#include "npuref/io/safetensors.h"
#include "npuref/io/text.h"

namespace npuref::io {
namespace {

Tensor pick(const NamedTensors& tensors, std::string_view name) {
  for (const NamedTensor& entry : tensors) {
    if (tensors.size() == 1 || same_name(entry.name, name)) return entry.tensor;
  }
  throw Error(fmt::format("none of its {} tensors is named {}", tensors.size(), name));
}

}  // namespace

std::optional<Tensor> parse_typed_file(const std::filesystem::path& path, const Bytes& bytes,
                                       std::string_view name) {
  const std::string extension = path.extension();
  if (same_name(extension, ".npy") || bytes.text().starts_with(kNpyMagic)) return parse_npy(bytes);
  if (same_name(extension, ".safetensors")) return pick(parse_safetensors(bytes).tensors, name);
  if (same_name(extension, ".pt") || same_name(extension, ".pth")) {
    throw Error("only PyTorch can read a .pt file; pass it to npuref.compare in Python");
  }
  return std::nullopt;
}

Tensor read_output_file(const std::filesystem::path& path, std::string_view name, const Tensor& placeholder) {
  const Bytes bytes = map_file(path);
  return at_place(path.string(), [&] {
    const std::optional<Tensor> typed = parse_typed_file(path, bytes, name);
    return typed ? *typed : parse_raw_output(bytes, placeholder);
  });
}

}  // namespace npuref::io
