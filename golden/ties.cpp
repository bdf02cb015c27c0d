#include "npuref/golden/ties.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "npuref/core/convert.h"

namespace npuref::golden {
namespace {

// The flat index of the input's element that the output's element `i` names.
std::int64_t source_of(const Picks& picks, std::int64_t i, double position) {
  return (i / picks.inner / picks.count * picks.length + static_cast<std::int64_t>(position)) * picks.inner +
         i % picks.inner;
}

bool is_within(const Picks& picks, double position) {
  return position >= 0 && position < static_cast<double>(picks.length);
}

}  // namespace

Call Picks::favouring(Call wide_call, const std::vector<double>& positions, double amount) const {
  Tensor& tensor = wide_call.list(input).front();
  std::vector<double> values = to_doubles(tensor);
  const double least = std::max(finite_rms(values) / 16, 0x1p-20);  // zeros tie too
  for (std::int64_t i = 0; i < std::ssize(positions); ++i) {
    if (!is_within(*this, positions[i])) continue;
    double& value = values[source_of(*this, i, positions[i])];
    const double lead = 1 - static_cast<double>(i / inner % count) / static_cast<double>(count);
    if (std::isfinite(value)) value += amount * lead * std::max(std::abs(value), least);
  }
  tensor = from_doubles(tensor.dtype(), tensor.shape(), values);
  return wide_call;
}

std::set<std::int64_t> Picks::repeated(const std::vector<double>& positions) const {
  std::vector<std::int64_t> picked_by(positions.size() / count * length, -1);
  std::set<std::int64_t> repeats;
  for (std::int64_t i = 0; i < std::ssize(positions); ++i) {
    if (!is_within(*this, positions[i])) continue;
    const std::int64_t earlier = std::exchange(picked_by[source_of(*this, i, positions[i])], i);
    if (earlier >= 0) repeats.insert({earlier, i});
  }
  return repeats;
}

std::vector<Picks> read_as_picks(const Call& wide_call, const Tensor& output) {
  std::vector<Picks> readings;
  if (bit_width(output.dtype()) < 32) return readings;
  const std::vector<double> positions = to_doubles(output);
  for_each_input(wide_call, [&](std::size_t position, const Tensor& input) {
    const Shape& shape = input.shape();
    if (!readings.empty() || !is_real(input.dtype()) || wide_call.list(position).size() != 1) return;
    for (std::size_t axis = 0; axis < shape.size() && input.size() > 0; ++axis) {
      Shape kept = output.shape();
      if (kept.size() + 1 == shape.size()) kept.insert(kept.begin() + axis, 1);
      if (kept.size() != shape.size()) return;
      const Picks picks{position, shape[axis], std::exchange(kept[axis], shape[axis]),
                        element_count(std::span(shape).subspan(axis + 1))};
      if (kept == shape && std::ranges::all_of(positions, [&](double p) { return is_within(picks, p); }) &&
          picks.repeated(positions).empty()) {
        readings.push_back(picks);
      }
    }
  });
  return readings;
}

}  // namespace npuref::golden
