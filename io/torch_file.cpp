#include "npuref/io/torch_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "npuref/core/strided.h"
#include "npuref/io/pickle.h"
#include "npuref/io/raw.h"
#include "npuref/io/text.h"
#include "npuref/io/zip.h"

namespace npuref::io {
namespace {

using Node = Pickle::Node;
using Kind = Node::Kind;

constexpr int kMaxDepth = 16;
constexpr std::size_t kMaxValues = 500'000;
constexpr std::size_t kLongestKey = 100;
constexpr std::string_view kPairsOfFp4 = "torch.float4_e2m1fn_x2";

constexpr auto kStorages = std::to_array<std::pair<std::string_view, DType>>({
    {"torch.DoubleStorage", DType::Float64},
    {"torch.FloatStorage", DType::Float32},
    {"torch.HalfStorage", DType::Float16},
    {"torch.BFloat16Storage", DType::BFloat16},
    {"torch.LongStorage", DType::Int64},
    {"torch.IntStorage", DType::Int32},
    {"torch.ShortStorage", DType::Int16},
    {"torch.CharStorage", DType::Int8},
    {"torch.ByteStorage", DType::UInt8},
    {"torch.BoolStorage", DType::Bool},
    {kPairsOfFp4, DType::UInt8},
});

// Everything is in one folder, of any name.
std::string folder_in(const Zip& zip) {
  const std::vector<std::string> names = zip.names();
  std::string folder = names.empty() ? "" : names[0].substr(0, names[0].find('/') + 1);
  if (!zip.has(folder + "data.pkl")) throw Error("it is a ZIP file, but not from torch.save");
  if (zip.has(folder + "byteorder") && zip.read(folder + "byteorder").text() != "little") {
    throw Error("it was saved on a big-endian machine");
  }
  return folder;
}

struct Archive {
  explicit Archive(const Bytes& bytes)
      : zip(bytes), folder(folder_in(zip)), pickle(member("data.pkl").text()) {}

  Bytes member(const std::string& name) const { return zip.read(folder + name); }

  Zip zip;
  std::string folder;
  Pickle pickle;
};

const Node& item(const Node& node, std::size_t index, Kind kind) {
  if (index >= node.items.size() || node.items[index]->kind != kind)
    throw Error("its description is damaged");
  return *node.items[index];
}

std::int64_t size_at(const Node& node, std::size_t index) {
  const std::int64_t size = item(node, index, Kind::Integer).integer;
  if (size < 0) throw Error("it has a negative size or stride");
  return size;
}

Shape sizes(const Node& node) {
  if (node.items.size() > kMaxRank) {
    throw Error(fmt::format("its rank is {}; the limit is {}", node.items.size(), kMaxRank));
  }
  Shape all;
  for (std::size_t i = 0; i < node.items.size(); ++i) all.push_back(size_at(node, i));
  return all;
}

DType dtype_named(std::string_view name) {
  for (const auto& [storage, dtype] : kStorages) {
    if (name == storage) return dtype;
  }
  if (const auto dtype = find_dtype(name.substr(name.find('.') + 1))) return *dtype;
  throw Error(fmt::format("its dtype is {}, which no operator uses", excerpt(name)));
}

// `offset` and `strides` count elements.
Tensor view_of(const Bytes& storage, DType dtype, std::int64_t offset, const Shape& shape, Shape strides) {
  if (strides.size() != shape.size() || bit_width(dtype) < 8) throw Error("its description is damaged");
  if (byte_size(dtype, shape) == 0) return Tensor::zeros(dtype, shape);
  const std::int64_t width = bit_width(dtype) / 8;
  std::int64_t room = std::ssize(storage.data) / width - offset;
  for (std::size_t i = 0; i < shape.size() && room > 0; ++i) {
    if (shape[i] == 1) strides[i] = 0;
    room -= checked_product(Shape{shape[i] - 1, strides[i]}).value_or(room);
  }
  if (room <= 0) throw Error("it reaches past its storage");
  for (std::int64_t& stride : strides) stride *= width;
  const std::byte* data = storage.data.data() + offset * width;
  return is_dense(dtype, shape, data, strides) ? Tensor::view(dtype, shape, data, storage.owner)
                                               : gather(dtype, shape, data, strides);
}

// The arguments are storage, offset, shape, strides, requires_grad, hooks, for newer dtypes the dtype, and
// perhaps flags for a lazy negation.
Tensor rebuild(const Archive& archive, const Node& arguments, bool has_dtype) {
  const Node& storage = item(item(arguments, 0, Kind::Persistent), 0, Kind::Sequence);
  const std::string& type =
      (has_dtype ? item(arguments, 6, Kind::Global) : item(storage, 1, Kind::Global)).text;
  const DType dtype = dtype_named(type);
  const std::size_t flags = has_dtype ? 7 : 6;
  if (arguments.items.size() > flags && !arguments.items[flags]->items.empty()) {
    throw Error("it is a lazily negated view; save tensor.resolve_neg()");
  }
  Shape shape = sizes(item(arguments, 2, Kind::Sequence));
  Tensor tensor = view_of(archive.member("data/" + item(storage, 2, Kind::String).text), dtype,
                          size_at(arguments, 1), shape, sizes(item(arguments, 3, Kind::Sequence)));
  if (type != kPairsOfFp4 || tensor.size() == 0) return tensor;
  if (shape.empty()) shape.push_back(1);
  shape.back() *= 2;
  return tensor.reinterpreted(DType::Float4E2M1, shape);
}

class Walker {
 public:
  explicit Walker(const Bytes& bytes) : archive_(std::make_shared<const Archive>(bytes)) {}

  std::vector<StoredTensor> tensors() && {
    walk(archive_->pickle.root(), "", 0);
    if (!tensors_.empty()) return std::move(tensors_);
    if (unknown_.empty()) throw Error("it holds no tensor");
    throw Error(
        fmt::format("it holds no plain tensor, only what {} would make, and npuref runs no code from a file; "
                    "save tensor.cpu()",
                    excerpt(unknown_)));
  }

 private:
  void walk(const Node& node, const std::string& name, int depth) {
    if (depth > kMaxDepth || ++visited_ > kMaxValues) {
      throw Error(fmt::format("it nests more than {} deep or holds more than {} values, the limits",
                              kMaxDepth, kMaxValues));
    }
    const std::string prefix = name.empty() ? "" : name + ".";
    if (node.kind == Kind::Call) return walk_call(node, name, depth);
    for (std::size_t i = 0; node.kind == Kind::Sequence && i < node.items.size(); ++i) {
      walk(*node.items[i], prefix + std::to_string(i), depth + 1);
    }
    for (std::size_t i = 0; node.kind == Kind::Dict && i + 1 < node.items.size(); i += 2) {
      const Node& key = *node.items[i];
      walk(*node.items[i + 1],
           prefix +
               (key.kind == Kind::Integer ? std::to_string(key.integer) : key.text.substr(0, kLongestKey)),
           depth + 1);
    }
  }

  void walk_call(const Node& call, const std::string& name, int depth) {
    const std::string& function = call.items[0]->text;
    const Node* arguments = call.items[1];
    const bool has_dtype = function == "torch._utils._rebuild_tensor_v3";
    if (has_dtype || function == "torch._utils._rebuild_tensor_v2") {
      tensors_.push_back({name, [archive = archive_, arguments, has_dtype] {
                            return rebuild(*archive, *arguments, has_dtype);
                          }});
    } else if (function.starts_with("torch._utils._rebuild_parameter")) {
      walk(item(*arguments, 0, Kind::Call), name, depth + 1);
    } else if (unknown_.empty()) {
      unknown_ = function;
    }
  }

  std::shared_ptr<const Archive> archive_;
  std::vector<StoredTensor> tensors_;
  std::string unknown_;
  std::size_t visited_ = 0;
};

}  // namespace

std::vector<StoredTensor> index_torch_file(const Bytes& bytes) {
  if (!bytes.text().starts_with(kZipMagic)) {
    throw Error(
        "it is not in the format that torch.save has written since PyTorch 1.6; load it and save it again");
  }
  return Walker(bytes).tensors();
}

}  // namespace npuref::io
