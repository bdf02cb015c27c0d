#include "npuref/io/safetensors.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>

#include "npuref/io/cursor.h"
#include "npuref/io/json.h"
#include "npuref/io/output_file.h"
#include "npuref/io/raw.h"
#include "npuref/io/text.h"

namespace npuref::io {
namespace {

using nlohmann::json;

static_assert(std::endian::native == std::endian::little, "files are little-endian, and mapped as they are");

constexpr std::string_view kMetadataKey = "__metadata__";
constexpr std::size_t kLengthBytes = sizeof(std::uint64_t);
constexpr std::size_t kDataAlignment = 64;

struct DTypeCode {
  DType dtype;
  std::string_view code;
};

constexpr auto kCodes = std::to_array<DTypeCode>({
    {DType::Float64, "F64"},
    {DType::Float32, "F32"},
    {DType::Float16, "F16"},
    {DType::BFloat16, "BF16"},
    {DType::Float8E5M2, "F8_E5M2"},
    {DType::Float8E4M3, "F8_E4M3"},
    {DType::Float8E8M0, "F8_E8M0"},
    {DType::Float4E2M1, "F4"},
    {DType::Int64, "I64"},
    {DType::Int32, "I32"},
    {DType::Int16, "I16"},
    {DType::Int8, "I8"},
    {DType::UInt64, "U64"},
    {DType::UInt32, "U32"},
    {DType::UInt16, "U16"},
    {DType::UInt8, "U8"},
    {DType::Bool, "BOOL"},
});

const json& field(const json& entry, const char* key) {
  if (!entry.contains(key)) throw Error(fmt::format("it has no {}", key));
  return entry[key];
}

DType parse_dtype(const json& code) {
  for (const DTypeCode& known : kCodes) {
    if (code.is_string() && code.get_ref<const std::string&>() == known.code) return known.dtype;
  }
  throw Error(fmt::format("its dtype is {}, which no operator uses", excerpt(to_json_text(code))));
}

std::vector<std::int64_t> parse_sizes(const json& entry, const char* key) {
  const json& list = field(entry, key);
  const auto is_size = [](const json& size) {
    return size.is_number_unsigned() && size.get<std::int64_t>() >= 0;
  };
  if (!list.is_array() || list.size() > kMaxRank || !std::all_of(list.begin(), list.end(), is_size)) {
    throw Error(fmt::format("its {} is {}; it must list at most {} whole numbers from 0 to 2^63 - 1", key,
                            excerpt(to_json_text(list)), kMaxRank));
  }
  return list.get<std::vector<std::int64_t>>();
}

struct Entry {
  std::string name;
  json dtype;
  Shape shape;
  std::pair<std::int64_t, std::int64_t> range;
};

Entry parse_entry(const std::string& name, const json& entry) {
  const std::vector<std::int64_t> offsets = parse_sizes(entry, "data_offsets");
  if (offsets.size() != 2 || offsets[0] > offsets[1]) throw Error("its data_offsets must be [begin, end]");
  return {name, field(entry, "dtype"), parse_sizes(entry, "shape"), {offsets[0], offsets[1]}};
}

Metadata parse_metadata(const json& object) {
  if (!object.is_object() && !object.is_null()) throw Error("the metadata must be an object");
  Metadata metadata;
  for (const auto& [key, value] : object.items()) {
    if (!value.is_string()) throw Error(fmt::format("metadata {} must be a string", excerpt(key)));
    metadata[key] = value.get<std::string>();
  }
  return metadata;
}

// The format asks that tensors cover the data exactly, which also bounds what misaligned ones can copy.
void check_coverage(const std::vector<Entry>& entries, std::int64_t data_size) {
  std::multimap<std::pair<std::int64_t, std::int64_t>, std::string_view> by_range;
  for (const Entry& entry : entries) by_range.emplace(entry.range, entry.name);
  std::int64_t covered = 0;
  for (const auto& [range, name] : by_range) {
    if (range.first != covered) {
      throw Error(fmt::format("tensor {} starts at byte {} of the data, but the one before ends at {}",
                              excerpt(name), range.first, covered));
    }
    covered = range.second;
  }
  if (covered == data_size) return;
  throw Error(fmt::format("the file is {}: its tensors take {} bytes, but it holds {}",
                          covered > data_size ? "cut short" : "too long", covered, data_size));
}

std::size_t header_size(const Bytes& bytes) {
  if (bytes.data.size() <= kLengthBytes || !trim(bytes.text().substr(kLengthBytes, 64)).starts_with('{')) {
    throw Error(bytes.data.empty()
                    ? "the file is empty"
                    : "it is not a safetensors file; it begins " + excerpt(bytes.text().substr(0, 32)));
  }
  const std::uint64_t size = Cursor(bytes.text()).number(kLengthBytes);
  if (size > kMaxHeaderBytes) {
    throw Error(fmt::format("its header takes {} bytes; the limit is {}", size, kMaxHeaderBytes));
  }
  if (size > bytes.data.size() - kLengthBytes) throw Error("the file is cut short within its header");
  return size;
}

Tensor as_stored(const NamedTensor& entry) {
  const Tensor& tensor = entry.tensor;
  if (!tensor.has_data()) throw Error(fmt::format("{} is only a type, {}", entry.name, type_string(tensor)));
  return can_store_type(tensor) ? tensor : tensor.reinterpreted(DType::UInt8, {std::ssize(tensor.bytes())});
}

std::string header_of(const NamedTensors& tensors, const Metadata& metadata) {
  json header = json::object();
  if (!metadata.empty()) header[kMetadataKey] = metadata;
  std::size_t offset = 0;
  for (const auto& [name, tensor] : tensors) {
    if (header.contains(name)) throw Error(fmt::format("two tensors are named {}", excerpt(name)));
    json& entry = header[name];
    entry["dtype"] = std::ranges::find(kCodes, tensor.dtype(), &DTypeCode::dtype)->code;
    entry["shape"] = tensor.shape();
    entry["data_offsets"] = json::array({offset, offset + tensor.bytes().size()});
    offset += tensor.bytes().size();
  }
  std::string text = to_json_text(header);
  text.resize(ceil_div(kLengthBytes + text.size(), kDataAlignment) * kDataAlignment - kLengthBytes, ' ');
  return text;
}

}  // namespace

bool can_store_type(const Tensor& tensor) {
  if (bit_width(tensor.dtype()) != 4) return true;
  return tensor.dtype() == DType::Float4E2M1 && !tensor.shape().empty() && tensor.shape().back() % 2 == 0;
}

bool looks_like_safetensors(const Bytes& bytes) {
  if (bytes.data.size() <= kLengthBytes || !bytes.text().substr(kLengthBytes).starts_with("{\""))
    return false;
  const std::uint64_t size = Cursor(bytes.text()).number(kLengthBytes);
  return size > 0 && size <= kMaxHeaderBytes;
}

TensorIndex index_safetensors(const Bytes& bytes) {
  const std::size_t size = header_size(bytes);
  const json header =
      at_place("its header", [&] { return parse_json_object(bytes.text().substr(kLengthBytes, size), 3); });
  const Bytes data = bytes.slice(kLengthBytes + size);

  TensorIndex file;
  std::vector<Entry> entries;
  for (const auto& item : header.items()) {
    if (item.key() == kMetadataKey) {
      file.metadata = parse_metadata(item.value());
      continue;
    }
    at_place("tensor " + excerpt(item.key()),
             [&] { entries.push_back(parse_entry(item.key(), item.value())); });
  }
  check_coverage(entries, std::ssize(data.data));
  for (const Entry& entry : entries) {
    const Bytes part = data.slice(entry.range.first, entry.range.second - entry.range.first);
    file.tensors.push_back(
        {entry.name, [part, entry] { return parse_raw(part, parse_dtype(entry.dtype), entry.shape); }});
  }
  return file;
}

TensorFile parse_safetensors(const Bytes& bytes) {
  TensorIndex index = index_safetensors(bytes);
  TensorFile file{{}, std::move(index.metadata)};
  for (const auto& [name, load] : index.tensors)
    file.tensors.push_back({name, at_place("tensor " + excerpt(name), load)});
  return file;
}

TensorFile read_safetensors(const std::filesystem::path& path) {
  const Bytes bytes = map_file(path);
  return at_place(path.string(), [&] { return parse_safetensors(bytes); });
}

void write_safetensors(const std::filesystem::path& path, const TensorFile& file) {
  NamedTensors tensors;
  tensors.reserve(file.tensors.size());
  for (const NamedTensor& entry : file.tensors) tensors.push_back({entry.name, as_stored(entry)});
  // The format allows no padding between tensors; putting the widest first keeps each one aligned.
  std::sort(tensors.begin(), tensors.end(), [](const NamedTensor& a, const NamedTensor& b) {
    const int wider = bit_width(a.tensor.dtype()) - bit_width(b.tensor.dtype());
    return wider != 0 ? wider > 0 : a.name < b.name;
  });
  const std::string header = header_of(tensors, file.metadata);
  const std::uint64_t size = header.size();

  OutputFile output(path);
  output.write(std::as_bytes(std::span(&size, 1)));
  output.write(header);
  for (const NamedTensor& entry : tensors) output.write(entry.tensor.bytes());
  output.commit();
}

}  // namespace npuref::io
