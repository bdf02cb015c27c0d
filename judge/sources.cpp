#include "npuref/judge/sources.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "npuref/core/convert.h"
#include "npuref/core/error.h"
#include "npuref/infer/inference.h"
#include "npuref/judge/evidence.h"
#include "npuref/judge/faults.h"
#include "npuref/reference/reference.h"

namespace npuref::verify {
namespace {

constexpr std::size_t kMostValues = 32;
constexpr std::size_t kMostMembers = 4;

class ElementSink final : public reference::Sink {
 public:
  ElementSink(std::size_t output, std::int64_t index) : output_(output), index_(index) {}

  void declare(std::size_t /*output*/, DType /*dtype*/, Shape /*shape*/, Rounding /*rounding*/) override {}
  void put(std::size_t output, std::int64_t offset, std::span<const double> values,
           std::span<const double> /*bounds*/) override {
    if (output == output_ && index_ >= offset && index_ < offset + std::ssize(values))
      value_ = values[index_ - offset];
  }
  bool wants_bounds() const override { return false; }

  double value() const { return value_; }

 private:
  std::size_t output_;
  std::int64_t index_;
  double value_ = NAN;
};

// Along each axis, the first and the last index.
using Box = std::vector<std::pair<std::int64_t, std::int64_t>>;

std::vector<std::int64_t> elements_in(const Box& box, const Shape& shape) {
  std::vector<std::int64_t> indices = {0};
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    std::vector<std::int64_t> longer;
    for (const std::int64_t outer : indices) {
      for (std::int64_t i = box[axis].first; i <= box[axis].second; ++i)
        longer.push_back(outer * shape[axis] + i);
    }
    indices = std::move(longer);
  }
  return indices;
}

std::string describe(const std::string& name, const Tensor& tensor, const Box& box) {
  std::vector<std::string> ranges;
  for (const auto& [first, last] : box)
    ranges.push_back(first == last ? std::to_string(first) : fmt::format("{}..{}", first, last));
  const std::vector<double> values = to_doubles(tensor);
  const std::vector<std::int64_t> indices = elements_in(box, tensor.shape());
  std::string text = fmt::format("{}[{}] =", name, fmt::join(ranges, ", "));
  const auto equals_first = [&](std::int64_t i) { return values[i] == values[indices[0]]; };
  if (indices.size() > 2 && std::ranges::all_of(indices, equals_first))
    return text + " all " + format_value(tensor.dtype(), values[indices[0]]);
  for (const std::int64_t i : std::span(indices).first(std::min(indices.size(), kMostValues))) {
    text += " " + format_value(tensor.dtype(), values[i]);
  }
  return indices.size() > kMostValues ? text + " ..." : text;
}

class Tracer {
 public:
  Tracer(const Call& call, std::size_t output, std::int64_t index)
      : call_(call), output_(output), index_(index), value_(element_of(call)) {}

  // The smallest box outside which the tensor does not matter; nothing if none of it does.
  std::optional<Box> box_in(std::size_t position, std::size_t member) const {
    const Tensor& tensor = call_.list(position)[member];
    Box box;
    for (const std::int64_t dim : tensor.shape()) box.emplace_back(0, dim - 1);
    // Wider integers steer the operator, so another value may be invalid.
    if (!is_floating(tensor.dtype()) && bit_width(tensor.dtype()) > 8) return box;
    if (!matters(position, member, box)) return std::nullopt;
    for (std::size_t axis = 0; axis < box.size(); ++axis) {
      const std::int64_t size = tensor.shape()[axis];
      // The fewest indices at the start, or the end, that matter.
      const auto fewest = [&](bool at_end) {
        std::int64_t low = 1;
        for (std::int64_t high = size; low < high;) {
          const std::int64_t count = (low + high) / 2;
          Box part = box;
          part[axis] = {at_end ? size - count : 0, at_end ? size - 1 : count - 1};
          matters(position, member, part) ? high = count : low = count + 1;
        }
        return low;
      };
      const std::int64_t first = fewest(false) - 1;
      const std::int64_t last = size - fewest(true);
      box[axis] = std::minmax(first, last);
    }
    return box;
  }

 private:
  double element_of(const Call& call) const {
    validate_for_run(call);
    ElementSink sink(output_, index_);
    reference::sample(call, {{output_, {index_}}}, sink);
    return sink.value();
  }

  bool matters(std::size_t position, std::size_t member, const Box& box) const {
    Call disturbed = call_;
    Tensor& tensor = disturbed.list(position)[member];
    std::vector<double> values = to_doubles(tensor);
    for (const std::int64_t i : elements_in(box, tensor.shape())) {
      // NaN reaches all that depends on it, but cannot change a NaN, and a quantiser turns it into 0.
      const bool spreads = !std::isnan(value_) && value_ != 0;
      values[i] = !is_floating(tensor.dtype()) ? static_cast<int>(values[i]) ^ 0x11
                  : spreads                    ? NAN
                  : values[i] == 3             ? 2
                                               : 3;
    }
    tensor = from_doubles(tensor.dtype(), tensor.shape(), values);
    const double changed = element_of(disturbed);
    return changed != value_ && !(std::isnan(changed) && std::isnan(value_));
  }

  const Call& call_;
  std::size_t output_;
  std::int64_t index_;
  double value_;
};

// A line an input: "x[3, 0..31] = 1 0.5 ..."
std::vector<std::string> inputs_behind(const Call& call, std::size_t output, std::int64_t index) {
  const Tracer tracer(call, output, index);
  std::vector<std::string> lines;
  for (std::size_t position = 0; position < call.signature().inputs.size(); ++position) {
    const std::vector<Tensor>& members = call.list(position);
    for (std::size_t member = 0; member < std::min(members.size(), kMostMembers); ++member) {
      if (members[member].size() == 0) continue;
      try {
        if (const std::optional<Box> box = tracer.box_in(position, member))
          lines.push_back(
              describe(member_name(call.signature().inputs[position], member), members[member], *box));
      } catch (const Error&) {
        break;  // the operator takes no other values here, so there is no telling
      }
    }
  }
  return lines;
}

}  // namespace

void add_inputs_behind(Result& result, const Call& call) {
  const auto output = std::ranges::find_if(result.outputs, [](const OutputReport& o) { return o.wrong > 0; });
  const auto finding = std::ranges::find(result.findings, kWrongValues, &Finding::property);
  if (output == result.outputs.end() || finding == result.findings.end()) return;
  const Shape& place = output->worst.front().coordinates;
  std::int64_t index = 0;
  for (std::size_t axis = 0; axis < place.size(); ++axis) index = index * output->shape[axis] + place[axis];
  for (const std::string& line :
       inputs_behind(call, output_position(call.signature(), output->name), index)) {
    finding->details.push_back(fmt::format("behind {}{}: {}", output->name, npuref::to_string(place), line));
  }
}

}  // namespace npuref::verify
