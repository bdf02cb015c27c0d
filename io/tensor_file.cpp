#include "npuref/io/tensor_file.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "npuref/io/npy.h"
#include "npuref/io/raw.h"
#include "npuref/io/safetensors.h"
#include "npuref/io/text.h"
#include "npuref/io/torch_file.h"
#include "npuref/io/zip.h"

namespace npuref::io {
namespace {

namespace fs = std::filesystem;
using Stored = std::vector<StoredTensor>;

Stored index_npz(const Bytes& bytes) {
  Stored tensors;
  const Zip zip(bytes);
  for (const std::string& name : zip.names()) {
    tensors.push_back({fs::path(name).stem(), [zip, name] { return parse_npy(zip.read(name)); }});
  }
  return tensors;
}

// Nothing for raw bytes. The first bytes count as well as the name, since dumps are often all named .bin.
std::optional<TensorIndex> index_file(const fs::path& path, const Bytes& bytes) {
  const auto named = [&](std::string_view extension) {
    return same_name(path.extension().string(), extension);
  };
  if (named(".npy") || bytes.text().starts_with(kNpyMagic)) {
    return TensorIndex{{{"", [bytes] { return parse_npy(bytes); }}}};
  }
  if (named(".safetensors") || looks_like_safetensors(bytes)) return index_safetensors(bytes);
  if (named(".npz")) return TensorIndex{index_npz(bytes)};
  if (named(".pt") || named(".pth") || bytes.text().starts_with(kZipMagic))
    return TensorIndex{index_torch_file(bytes)};
  return std::nullopt;
}

// "y" of "outputs.y".
std::string_view last_part(std::string_view name) { return name.substr(name.rfind('.') + 1); }

Tensor load(const StoredTensor& tensor) {
  return tensor.name.empty() ? tensor.load() : at_place("tensor " + excerpt(tensor.name), tensor.load);
}

// A list's member, such as go.1, may also be item 1 of a file that holds only that list.
const StoredTensor& pick(const Stored& tensors, std::string_view name) {
  constexpr std::size_t kMostListed = 12;
  std::vector<const StoredTensor*> near;
  std::vector<std::string> names;
  const bool is_member = last_part(name) != name;
  for (const StoredTensor& tensor : tensors) {
    if (same_name(tensor.name, name)) return tensor;
    if (tensor.name.starts_with("expected.")) continue;  // a case file's, and no port's output
    if (is_member ? tensor.name == last_part(name) : same_name(last_part(tensor.name), name))
      near.push_back(&tensor);
    if (names.size() < kMostListed) names.push_back(excerpt(tensor.name));
  }
  if (near.size() == 1) return *near[0];
  if (tensors.size() == 1) return tensors[0];
  throw Error(fmt::format("{} of its {} tensors is named {}; it has {}{}",
                          near.empty() ? "none" : "more than one", tensors.size(), name,
                          fmt::join(names, ", "), names.size() < tensors.size() ? ", ..." : ""));
}

std::optional<std::size_t> output_named(const Signature& signature, std::string_view name) {
  const std::optional<std::size_t> position = name.empty() ? 0 : parse_number<std::size_t>(name);
  if (position) return *position < signature.outputs.size() ? position : std::nullopt;
  return signature.find_output(name);
}

}  // namespace

std::optional<Tensor> parse_typed_file(const fs::path& path, const Bytes& bytes, std::string_view name) {
  const std::optional<TensorIndex> index = index_file(path, bytes);
  return index ? std::optional(load(pick(index->tensors, name))) : std::nullopt;
}

Tensor read_output_file(const fs::path& path, std::string_view name, const Tensor& placeholder) {
  const Bytes bytes = map_file(path);
  return at_place(path.string(), [&] {
    const std::optional<Tensor> typed = parse_typed_file(path, bytes, name);
    return typed ? *typed : parse_raw_output(bytes, placeholder);
  });
}

NamedTensors read_output_bundle(const fs::path& path, const Signature& signature) {
  const Bytes bytes = map_file(path);
  return at_place(path.string(), [&] {
    const std::optional<TensorIndex> index = index_file(path, bytes);
    if (!index) {
      throw Error(fmt::format("{}; if it is one output's raw bytes, name that output, as in {}=@FILE",
                              bytes.data.empty() ? "the file is empty" : "it is not a safetensors file",
                              signature.outputs.at(0).name));
    }
    NamedTensors tensors;
    for (const StoredTensor& stored : index->tensors) {
      const std::optional<std::size_t> position = output_named(signature, stored.name);
      tensors.push_back(position ? NamedTensor{signature.outputs[*position].name, load(stored)}
                                 : NamedTensor{stored.name, {}});
    }
    if (index->metadata.contains("op") && !tensors.empty() &&
        std::ranges::none_of(tensors, &Tensor::has_data, &NamedTensor::tensor)) {
      throw Error("it is a case file, and holds no outputs of a port");
    }
    return tensors;
  });
}

}  // namespace npuref::io
