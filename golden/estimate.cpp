#include "npuref/golden/estimate.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>

#include "npuref/core/convert.h"
#include "npuref/golden/ties.h"
#include "npuref/reference/error_bounds.h"

namespace npuref::golden {
namespace {

using reference::kRoundoff;
using reference::kUnspecified;

constexpr double kRoundings = 64;  // that a short float32 computation may gather
constexpr double kNarrowRoundings = 4;
constexpr int kFewestPairs = 4;
constexpr int kMostPairs = 16;
constexpr std::int64_t kShortestRow = 32;  // that has a scale of its own

// Each real element is off by up to `amount` of itself, and its whole tensor by up to as much again. The
// opposite amount gives the mirror image. With an even seed equal magnitudes stay equal, because the largest
// of many that were disturbed apart would only ever go up.
Call disturbed(Call wide_call, const std::vector<bool>& is_mask, double amount, std::uint64_t seed) {
  cases::Random random(seed);
  const auto share = [&](cases::Random&& source) { return amount * (2 * source.unit() - 1); };
  for_each_input(wide_call, [&](std::size_t position, Tensor& tensor) {
    if (!is_real(tensor.dtype()) || is_mask[position]) return;
    std::vector<double> values = to_doubles(tensor);
    const std::uint64_t salt = random.next();
    const double common = 1 + share(cases::Random(random.next()));
    for (double& value : values) {
      const std::uint64_t key = seed % 2 == 0 ? std::bit_cast<std::uint64_t>(std::abs(value)) : random.next();
      value *= common + share(cases::Random(key ^ salt));
    }
    tensor = from_doubles(tensor.dtype(), tensor.shape(), values);
  });
  return wide_call;
}

// The root mean square around each element: of its row, or of the whole tensor where rows are too short for
// that.
class Scales {
 public:
  Scales(std::span<const double> values, const Shape& shape, std::int64_t shortest_row)
      : length_(!shape.empty() && shape.back() >= shortest_row ? shape.back() : std::ssize(values)) {
    for (std::int64_t first = 0; first < std::ssize(values); first += length_)
      scales_.push_back(finite_rms(values.subspan(first, length_)));
  }

  double at(std::int64_t index) const { return scales_[index / length_]; }

 private:
  std::int64_t length_;
  std::vector<double> scales_;
};

// An element whose judged value lies outside its bound so far.
struct Doubt {
  std::int64_t index;
  double actual;
  double low;  // of what the golden gave for it
  double high;
  double spread = 0;       // beyond those, from its neighbours' changes and the golden's own float32 error
  bool scattered = false;  // it gave three values or more
  bool unstable = false;   // it was finite only at times
  bool met = false;        // it gave `actual`
};

// One output's values and bounds.
class Estimate {
 public:
  Estimate(const Tensor& result, DType dtype, bool is_moved, double usual_scale, bool small_inputs)
      : shape_(result.shape()),
        dtype_(dtype),
        rounded_to_(bit_width(result.dtype()) < 32 ? float_format(result.dtype()) : nullptr),
        is_exact_(is_moved || (float_format(dtype) == nullptr && dtype != DType::Float64)),
        values_(to_doubles(result)),
        bounds_(values_.size()),
        scales_(values_, shape_, kShortestRow) {
    usual_scale_ = std::min(usual_scale, 1.0);
    // Small results of small inputs are still to be judged; those of a saturated function are noise.
    if (small_inputs && std::ssize(values_) >= 2 * kShortestRow) most_absolute_ = finite_rms(values_) / 8;
  }

  // Starts over with this relative error, which is `least` without long sums.
  void open(const std::vector<double>& judged, double relative, double least) {
    relative_ = relative;
    absolute_ = std::min(least / 2 * usual_scale_, most_absolute_) + kRoundings * reference::kUnderflow;
    for (std::size_t i = 0; i < values_.size(); ++i) bounds_[i] = first_bound(i);
    doubts_.clear();
    for (std::int64_t i = 0; i < std::ssize(judged); ++i) {
      if (!holds(i, judged[i])) doubts_.push_back({i, judged[i], values_[i], values_[i]});
    }
  }

  // Learns from the golden's result for a call that float32 cannot tell from the judged one.
  void see(const Tensor& result, bool in_float32) {
    if (doubts_.empty() || !result.has_data() || result.shape() != shape_) return;
    const std::vector<double> seen = to_doubles(result);
    std::vector<double> changes(seen.size());
    std::ranges::transform(seen, values_, changes.begin(), std::minus());
    const Scales near(changes, shape_, 1);
    const Scales wide(changes, shape_, kShortestRow);
    std::erase_if(doubts_, [&](Doubt& doubt) {
      // An error in what a row shares, such as its mean, reaches even an element that no input would move.
      if (!is_exact_)
        doubt.spread = std::max({doubt.spread, near.at(doubt.index) / 8, wide.at(doubt.index) / 8});
      note(doubt, seen[doubt.index], in_float32);
      return settles(doubt);
    });
  }

  // These elements are wrong whatever the golden says of each alone.
  void condemn(const std::set<std::int64_t>& indices) {
    std::erase_if(doubts_, [&](const Doubt& doubt) { return indices.contains(doubt.index); });
  }

  std::size_t doubts() const { return doubts_.size(); }

  void put(reference::Sink& sink, std::size_t output) {
    for (const Doubt& doubt : doubts_) {
      if (doubt.unstable || (doubt.scattered && holds_indices())) bounds_[doubt.index] = kUnspecified;
    }
    constexpr std::size_t kChunk = 8192;
    for (std::size_t first = 0; first < values_.size(); first += kChunk) {
      const std::size_t count = std::min(kChunk, values_.size() - first);
      sink.put(output, first, std::span(values_).subspan(first, count),
               std::span(bounds_).subspan(first, count));
    }
  }

 private:
  // Between two right indices lie wrong ones, which is not so for rounded numbers.
  bool holds_indices() const { return !is_floating(dtype_) && bit_width(dtype_) >= 32; }

  double first_bound(std::size_t i) const {
    const double size = std::abs(values_[i]);
    if (is_exact_ || !std::isfinite(size)) return 0;
    const double bound = relative_ * (size + scales_.at(i)) + absolute_;
    // A golden that has rounded already hides how near a tie it was, and disturbing a small element's inputs
    // does not show all of its error.
    return rounded_to_ != nullptr && bound > 8 * relative_ * size ? bound + rounded_to_->ulp(size) : bound;
  }

  bool holds(std::int64_t i, double actual) const {
    const FloatFormat* format = float_format(dtype_);
    const double end = values_[i] + std::copysign(bounds_[i], actual - values_[i]);
    if (std::isnan(values_[i]) || std::isnan(actual)) return std::isnan(values_[i]) && std::isnan(actual);
    if (std::abs(actual - values_[i]) <= bounds_[i]) return true;
    return actual == (format == nullptr ? end : format->round(end));
  }

  void note(Doubt& doubt, double seen, bool in_float32) const {
    const double value = values_[doubt.index];
    doubt.unstable |= std::isfinite(seen) != std::isfinite(value);
    if (!std::isfinite(seen - value)) return;
    // A copy follows its disturbed source; only a jump to another source counts.
    if (is_exact_ && is_floating(dtype_) && std::abs(seen - value) <= 4 * relative_ * std::abs(value)) return;
    if (in_float32 && !is_exact_ && rounded_to_ == nullptr)
      doubt.spread = std::max(doubt.spread, 6 * std::abs(seen - value));
    doubt.met |= seen == doubt.actual;
    doubt.scattered |= doubt.low != doubt.high && seen != doubt.low && seen != doubt.high;
    doubt.low = std::min(doubt.low, seen);
    doubt.high = std::max(doubt.high, seen);
  }

  bool settles(const Doubt& doubt) {
    const std::int64_t i = doubt.index;
    if (holds_indices()) {
      if (doubt.met) values_[i] = doubt.actual;
      return doubt.met;
    }
    const double end = doubt.actual > values_[i] ? doubt.high : doubt.low;
    if (!std::isfinite(end)) return false;
    // Past a jump, a copy has followed its disturbed source too.
    const double slack =
        is_floating(dtype_) && end != values_[i] && is_exact_ ? 2 * relative_ * std::abs(end) : 0;
    bounds_[i] = first_bound(i) + std::abs(end - values_[i]) + slack + doubt.spread;
    return holds(i, doubt.actual);
  }

  Shape shape_;
  DType dtype_;
  const FloatFormat* rounded_to_;  // by the golden itself, even for wide inputs
  bool is_exact_;
  std::vector<double> values_;
  std::vector<double> bounds_;
  Scales scales_;
  double usual_scale_;
  double most_absolute_ = kUnspecified;
  double relative_ = 0;
  double absolute_ = 0;
  std::vector<Doubt> doubts_;
};

// The roundings that this call's longest sum may gather, if it is added up one term after another.
double sum_roundings(const Golden& golden, const Call& wide_call, const Outputs& wide) {
  double outputs = 1;
  for (const Tensor& output : wide)
    outputs = std::max<double>(outputs, output.has_data() ? output.size() : 0);
  double smallest = outputs;
  for (const Tensor& output : wide)
    smallest = std::min<double>(smallest, output.has_data() ? output.size() : outputs);
  double most = 0;
  for (std::size_t position = 0; position < wide_call.signature().inputs.size(); ++position) {
    if (wide_call.list(position).empty() || wide_call.list(position).front().size() == 0) continue;
    const Tensor& input = wide_call.list(position).front();
    const auto size = static_cast<double>(input.size());
    // Counted from both ends, the dependencies are inputs times reach, and outputs times terms.
    const auto reach = is_real(input.dtype()) ? golden.reach(wide_call, wide, position) : std::nullopt;
    const double longest = input.shape().empty() ? 1 : static_cast<double>(std::ranges::max(input.shape()));
    const double terms = std::clamp(reach ? static_cast<double>(*reach) * size / outputs / 2 : longest,
                                    size / std::max(smallest, 1.0), size);
    // Equal terms round alike, and small ones are lost in one direction.
    const double alike = std::max(1.0, reference::repeats(to_doubles(input)) / size * terms);
    most = std::max(most, std::min(terms, 2 * std::sqrt(terms * alike) + terms / 16));
  }
  return most;
}

class Estimates {
 public:
  Estimates(const Golden& golden, const Traits& traits, const Call& call, reference::Sink& sink)
      : golden_(golden),
        traits_(traits),
        sink_(sink),
        wide_call_(widened(call, golden.precision())),
        wide_(golden.run(wide_call_)) {
    const std::vector<DType> dtypes = golden.output_dtypes(call, wide_);
    bool small_inputs = false;
    for_each_input(call, [&](std::size_t, const Tensor& input) {
      small_inputs = small_inputs || (is_floating(input.dtype()) && finite_rms(to_doubles(input)) < 0.25);
    });
    for (std::size_t i = 0; i < wide_.size(); ++i) {
      if (!wide_[i].has_data()) continue;
      sink.declare(i, dtypes.at(i), wide_[i].shape());
      estimates_.try_emplace(i, wide_[i], dtypes[i], traits.is_moved[i], traits.scales[i], small_inputs);
    }
  }

  void find_bounds() {
    double least = kRoundings * kRoundoff;
    if (golden_.intermediates() != DType::Float32)
      least += kNarrowRoundings * float_format(golden_.intermediates())->ulp(1) / 2;
    if (open(least, least) == 0) return;
    const double relative = least + sum_roundings(golden_, wide_call_, wide_) * kRoundoff;
    if (open(relative, least) == 0) return;

    settle_ties(relative);
    // A correct kernel's doubts dwindle quickly. Where many stay, more runs would not change the verdict.
    std::size_t before = doubts();
    for (int pair = 0; pair < kMostPairs && before > 0; ++pair) {
      for (const double amount : {relative, -relative})
        see(disturbed(wide_call_, traits_.is_mask, amount, pair));
      // In float32 the golden shows errors that no input causes, as where 1 + erf(x) cancels. One run may
      // round luckily, so each has slightly other inputs.
      for (const double amount : {16 * kRoundoff, -16 * kRoundoff}) {
        if (doubts() > 0)
          see(widened(disturbed(wide_call_, traits_.is_mask, amount, pair), DType::Float32), true);
      }
      if (pair + 1 >= kFewestPairs && doubts() > 256 && doubts() > before - before / 16) break;
      before = doubts();
    }
  }

  void put() {
    for (auto& [output, estimate] : estimates_) estimate.put(sink_, output);
  }

 private:
  // Empty if the sink has no such output to judge.
  std::vector<double> judged(std::size_t output) const {
    std::vector<double> values(wide_[output].size());
    if (values.empty() || !sink_.given(output, 0)) return {};
    for (std::int64_t i = 0; i < std::ssize(values); ++i) values[i] = sink_.given(output, i).value_or(0);
    return values;
  }

  std::size_t open(double relative, double least) {
    for (auto& [output, estimate] : estimates_) estimate.open(judged(output), relative, least);
    return doubts();
  }

  std::size_t doubts() const {
    std::size_t count = 0;
    for (const auto& [output, estimate] : estimates_) count += estimate.doubts();
    return count;
  }

  void see(const Call& call, bool in_float32 = false) {
    const std::optional<Outputs> outputs = doubts() > 0 ? golden_.try_run(call) : std::nullopt;
    if (!outputs) return;
    for (auto& [output, estimate] : estimates_) estimate.see((*outputs)[output], in_float32);
  }

  // Chance would seldom break a tie among many elements just as the kernel did.
  void settle_ties(double relative) {
    for (auto& [output, estimate] : estimates_) {
      if (estimate.doubts() == 0 || is_floating(wide_[output].dtype())) continue;
      const std::vector<double> picked = judged(output);
      const std::vector<Picks> readings = read_as_picks(wide_call_, wide_[output]);
      if (readings.size() == 1) estimate.condemn(readings[0].repeated(picked));
      for (const Picks& picks : readings) {
        for (const double amount : {relative, -relative}) see(picks.favouring(wide_call_, picked, amount));
      }
    }
  }

  const Golden& golden_;
  const Traits& traits_;
  reference::Sink& sink_;
  Call wide_call_;
  Outputs wide_;
  std::map<std::size_t, Estimate> estimates_;
};

// Whether each element either stayed one of two constants, such as a padding, or is a disturbed input's.
bool holds_copies(const Tensor& before, const Tensor& after, const std::vector<double>& sorted_sources) {
  if (!after.has_data() || after.shape() != before.shape() || !is_real(after.dtype())) return false;
  const std::vector<double> old_values = to_doubles(before);
  std::set<double> constants;
  bool copies = false;
  for (std::size_t i = 0; const double value : to_doubles(after)) {
    if (value == old_values[i++]) {
      constants.insert(value);
    } else if (std::ranges::binary_search(sorted_sources, std::abs(value))) {
      copies = true;
    } else {
      return false;
    }
  }
  return copies && constants.size() <= 2;
}

}  // namespace

Traits find_traits(const Golden& golden, const Call& call, std::vector<bool> is_mask) {
  const Call wide_call = widened(call, golden.precision());
  // Through float32, which a golden may convert to without ceasing to copy.
  const Call other =
      widened(disturbed(widened(call, DType::Float32), is_mask, 0x1p-8, 1), golden.precision());
  std::vector<double> sources;
  for_each_input(other, [&](std::size_t, const Tensor& tensor) {
    for (const double value : to_doubles(tensor)) sources.push_back(std::isnan(value) ? 0 : std::abs(value));
  });
  std::ranges::sort(sources);

  Traits traits{.is_mask = std::move(is_mask)};
  const std::optional<Outputs> after = golden.try_run(other);
  for (std::size_t i = 0; const Tensor& output : golden.run(wide_call)) {
    traits.is_moved.push_back(output.has_data() && after && holds_copies(output, (*after)[i], sources));
    traits.scales.push_back(output.has_data() ? finite_rms(to_doubles(output)) : 0);
    ++i;
  }
  return traits;
}

void estimate(const Golden& golden, const Traits& traits, const Call& call, reference::Sink& sink) {
  sink.bounds_are_estimated();
  Estimates estimates(golden, traits, call, sink);
  if (sink.wants_bounds()) estimates.find_bounds();
  estimates.put();
}

}  // namespace npuref::golden
