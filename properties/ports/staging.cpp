#include "npuref/properties/ports/staging.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "npuref/core/error.h"
#include "npuref/core/strided.h"
#include "npuref/runtime/run.h"

namespace npuref::properties {
namespace {

Shape byte_strides(const View& view) {
  Shape strides = view.strides;
  for (std::int64_t& stride : strides) stride *= bit_width(view.storage.dtype()) / 8;
  return strides;
}

std::int64_t byte_offset(const View& view) { return view.offset * bit_width(view.storage.dtype()) / 8; }

}  // namespace

bool View::is_dense() const {
  return bit_width(storage.dtype()) < 8 ||
         npuref::is_dense(storage.dtype(), shape, storage.bytes().data(), byte_strides(*this));
}

Tensor View::dense() const {
  const std::byte* first = storage.bytes().data() + byte_offset(*this);
  return is_dense() ? Tensor::view(storage.dtype(), shape, first, storage.owner())
                    : gather(storage.dtype(), shape, first, byte_strides(*this));
}

}  // namespace npuref::properties

namespace npuref::port {
namespace {

using properties::View;
using verify::Finding;

constexpr int kPoison = 0xFF;          // NaN in every float format that has one
constexpr std::int64_t kGuard = 8192;  // elements
constexpr std::int64_t kGap = 32;      // elements, which keeps aligned rows aligned

struct MannerWords {
  std::string_view name;
  std::string_view description;
};

constexpr auto kManners = std::to_array<MannerWords>({
    {"plain", "with dense inputs"},
    {"guarded", "with inputs that lie inside a larger storage, between NaN"},
    {"offset", "with inputs at an offset in their storage, as x[1:] is"},
    {"first_dim", "with strided inputs that have gaps along dim 0"},
    {"rows", "with strided inputs that have gaps between their rows, as x[..., :n] has"},
    {"transposed", "with strided inputs whose last two dims are transposed"},
    {"spaced", "with strided inputs that take every other element, as x[..., ::2] does"},
    {"out", "with `out` tensors that start as NaN"},
    {"in_place", "with an `out` tensor that is also an input"},
});

Shape strides_for(const Shape& shape, Manner manner) {
  const std::size_t rank = shape.size();
  Shape strides(rank);
  std::int64_t stride = manner == Manner::Spaced ? 2 : 1;
  for (std::size_t step = 0; step < rank; ++step) {
    const bool swapped = manner == Manner::Transposed && rank > 1 && step < 2;
    const std::size_t axis = rank - 1 - (swapped ? 1 - step : step);
    if (step > 0 && ((manner == Manner::Rows && step == 1) || (manner == Manner::FirstDim && axis == 0))) {
      stride += kGap;
    }
    strides[axis] = stride;
    stride *= std::max<std::int64_t>(shape[axis], 1);
  }
  return strides;
}

// A view of the type, whose storage is a placeholder yet.
View plan(DType dtype, const Shape& shape, Manner manner) {
  if (manner != Manner::Plain && bit_width(dtype) < 8) manner = Manner::Guarded;
  View view{.shape = shape, .strides = strides_for(shape, manner)};
  std::int64_t extent = 1;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) extent += (shape[axis] - 1) * view.strides[axis];
  if (element_count(shape) == 0) extent = 0;
  const std::int64_t guard = manner == Manner::Plain || is_strided(manner) ? 0 : kGuard;
  view.offset = guard + (manner == Manner::Offset && !shape.empty() ? shape.back() : 0);
  view.storage = Tensor::placeholder(dtype, {view.offset + extent + guard});
  return view;
}

void poison(View& view) {
  if (!view.storage.has_data()) view.storage = Tensor::allocate(view.storage.dtype(), view.storage.shape());
  std::memset(view.storage.mutable_bytes().data(), kPoison, view.storage.bytes().size());
}

void fill(View& view, const Tensor& values) {
  if (view.storage.size() > values.size()) poison(view);
  if (!view.storage.has_data()) view.storage = Tensor::allocate(view.storage.dtype(), view.storage.shape());
  std::byte* first = view.storage.mutable_bytes().data() + properties::byte_offset(view);
  if (!view.is_dense()) return scatter(values, first, properties::byte_strides(view));
  std::memcpy(first, values.bytes().data(), values.bytes().size());
}

bool is_poison(std::span<const std::byte> bytes) {
  return bytes.empty() || (bytes[0] == std::byte{kPoison} &&
                           std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0);
}

// Where the port wrote beside a dense view, in words; empty if it did not.
std::string trespass(const View& view) {
  const auto bytes = view.storage.bytes();
  const auto before = bytes.first(properties::byte_offset(view));
  const auto after = bytes.subspan(before.size() + byte_size(view.storage.dtype(), view.shape));
  if (!is_poison(before)) return "before the start";
  if (is_poison(after)) return {};
  const auto last =
      std::find_if(after.rbegin(), after.rend(), [](std::byte byte) { return byte != std::byte{kPoison}; });
  return fmt::format("up to {} bytes past the end", after.rend() - last);
}

}  // namespace

std::string_view to_string(Manner manner) { return kManners[static_cast<std::size_t>(manner)].name; }
std::string_view describe(Manner manner) { return kManners[static_cast<std::size_t>(manner)].description; }

Manner parse_manner(std::string_view word) {
  const auto* found = std::ranges::find(kManners, word, &MannerWords::name);
  if (found == kManners.end()) throw Error(fmt::format("'{}' is no way of calling a port", word));
  return static_cast<Manner>(found - kManners.begin());
}

bool is_updated_in_place(const Signature& signature, const InputSpec& input) {
  return std::ranges::any_of(signature.outputs, [&](const OutputSpec& output) {
    return output.cpu_only && output.name == input.name + "_out";
  });
}

bool is_strided(Manner manner) { return manner >= Manner::FirstDim && manner <= Manner::Spaced; }

bool is_possible(const properties::Callee& callee, Manner manner) {
  if (manner >= Manner::Out) return callee.takes_out;
  return manner == Manner::Plain || (manner == Manner::Guarded ? callee.in_process : callee.takes_strides);
}

Staged::Staged(const Call& call, Manner manner, std::string_view only,
               std::vector<std::vector<View>> recycled)
    : original_(call), manner_(manner), invocation_{call} {
  const Signature& signature = call.signature();
  invocation_.inputs.resize(signature.inputs.size());
  recycled.resize(signature.inputs.size());
  for (std::size_t position = 0; position < signature.inputs.size(); ++position) {
    const InputSpec& spec = signature.inputs[position];
    // Values that shape an output live on the host, as lists do.
    const bool stays_plain =
        manner >= Manner::Out || spec.shapes_outputs || (!only.empty() && only != spec.name);
    for (std::size_t index = 0; Tensor & tensor : invocation_.call.list(position)) {
      View view = plan(tensor.dtype(), tensor.shape(), stays_plain ? Manner::Plain : manner);
      if (index < recycled[position].size()) {
        const Tensor& old = recycled[position][index].storage;
        const bool fits = old.dtype() == tensor.dtype() && old.shape() == view.storage.shape();
        if (fits && old.owner().use_count() == 1) view.storage = old;
      }
      fill(view, tensor);
      is_special_ |= view.offset > 0 || !view.is_dense();
      tensor = view.is_dense() ? view.dense() : Tensor::placeholder(tensor.dtype(), tensor.shape());
      invocation_.inputs[position].push_back(std::move(view));
      ++index;
    }
  }
  if (manner >= Manner::Out) add_out();
}

void Staged::add_out() {
  const Signature& signature = original_.signature();
  const auto input_like = [&](const OutputType& type) -> const View* {
    for (std::size_t position = 0; position < signature.inputs.size(); ++position) {
      for (const View& view : invocation_.inputs[position]) {
        if (view.storage.dtype() == type.dtype && view.shape == type.shape) return &view;
      }
    }
    return nullptr;
  };
  for (std::size_t output = 0; const OutputType& type : output_types(original_)) {
    const bool may_share =
        manner_ == Manner::InPlace && shared_ == nullptr && !signature.outputs[output].cpu_only;
    ++output;
    View& view = invocation_.out.emplace_back();
    if (!type.produced) continue;
    if (const View* input = may_share && element_count(type.shape) > 1 ? input_like(type) : nullptr) {
      view = *input;
      shared_ = view.storage.bytes().data();
    } else {
      view = plan(type.dtype, type.shape, Manner::Guarded);
      poison(view);
    }
  }
  is_special_ = manner_ == Manner::Out || shared_ != nullptr;
}

NamedTensors Staged::outputs(NamedTensors returned) const {
  if (invocation_.out.empty()) return returned;
  NamedTensors written;
  for (std::size_t output = 0; const View& view : invocation_.out) {
    const OutputSpec& spec = original_.signature().outputs[output++];
    if (!view.storage.has_data() || (spec.cpu_only && is_poison(view.storage.bytes()))) continue;
    written.push_back({spec.name, view.dense()});
  }
  return written;
}

std::vector<Finding> Staged::damage() const {
  const Signature& signature = original_.signature();
  std::vector<Finding> findings;
  const auto check_around = [&](const View& view, const std::string& operand) {
    const std::string where = view.is_dense() ? trespass(view) : "";
    if (where.empty()) return;
    findings.push_back(
        {.property = "out_of_bounds", .message = fmt::format("the port wrote {} of {}", where, operand)});
  };
  for (std::size_t position = 0; position < signature.inputs.size(); ++position) {
    const InputSpec& spec = signature.inputs[position];
    for (std::size_t index = 0; index < invocation_.inputs[position].size(); ++index) {
      const View& view = invocation_.inputs[position][index];
      check_around(view, "its input " + member_name(spec, index));
      if (view.storage.bytes().data() == shared_ || is_updated_in_place(signature, spec)) continue;
      if (identical(view.dense(), original_.list(position)[index])) continue;
      findings.push_back({.property = "input_changed",
                          .message = fmt::format("the port changed its input {}", member_name(spec, index))});
    }
  }
  for (std::size_t output = 0; const View& view : invocation_.out) {
    const std::string& name = signature.outputs[output++].name;
    if (view.storage.has_data()) check_around(view, "its output " + name);
  }
  return findings;
}

}  // namespace npuref::port
