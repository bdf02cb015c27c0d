#include "npuref/ttk/range_data.h"

#include <algorithm>
#include <cmath>

#include "npuref/cases/data.h"
#include "npuref/core/convert.h"
#include "npuref/core/parallel.h"

namespace npuref::ttk {
namespace {

constexpr std::int64_t kChunk = 4096;
constexpr std::int64_t kMostPlantedIn = 10'000'000;

std::pair<double, double> limits_of(DType dtype) {
  if (const FloatFormat* format = float_format(dtype)) return {-format->max(), format->max()};
  if (is_floating(dtype)) return {0, decode_e8m0(kE8M0NaN - 1)};
  if (dtype == DType::Bool) return {0, 1};
  // Beyond 2^53 a double cannot name an integer exactly.
  const double span = power_of_two(std::min(bit_width(dtype), 53));
  return to_string(dtype).starts_with('u') ? std::pair(0.0, span - 1) : std::pair(-span / 2, span / 2 - 1);
}

class Sampler {
 public:
  Sampler(DType dtype, const io::TtkRange& range, bool plant) : floating_(is_floating(dtype)) {
    const auto [lowest, highest] = limits_of(dtype);
    const auto within = [low = lowest, high = highest](double value) {
      return std::isnan(value) ? 0 : std::clamp(value, low, high);
    };
    low_ = std::min(within(range.low), within(range.high));
    high_ = std::max(within(range.low), within(range.high));
    // Uniform over all of a float type would give only its few largest binades.
    if (float_format(dtype) != nullptr && low_ <= 0.99 * lowest && high_ >= 0.99 * highest) {
      exponents_ = cases::full_range(dtype);
    }
    constant_ = range.low == range.high && range.extras.empty();
    if (!plant && !constant_) return;
    planted_ = range.extras;
    planted_.insert(planted_.end(), {range.low, range.high});
    if (!floating_) std::ranges::transform(planted_, planted_.begin(), within);
  }

  double operator()(cases::Random& random) const {
    if (constant_ || (!planted_.empty() && random.below(4) == 0))
      return planted_[random.below(planted_.size())];
    if (exponents_) {
      const int exponent =
          exponents_->low + static_cast<int>(random.below(exponents_->high - exponents_->low + 1));
      return std::clamp((2 * random.unit() - 1) * power_of_two(exponent + 1), low_, high_);
    }
    if (floating_) return low_ + random.unit() * (high_ - low_);
    return std::min(std::floor(low_ + random.unit() * (high_ - low_ + 1)), high_);
  }

 private:
  bool floating_;
  bool constant_;
  double low_;
  double high_;
  std::optional<cases::ExponentRange> exponents_;
  std::vector<double> planted_;
};

}  // namespace

Tensor draw_tensor(const Tensor& placeholder, const io::TtkRange& range, std::uint64_t seed) {
  Tensor tensor = Tensor::allocate(placeholder.dtype(), placeholder.shape());
  const Sampler sample(tensor.dtype(), range, tensor.size() <= kMostPlantedIn);
  parallel_for(tensor.size(), kChunk, [&](std::int64_t begin, std::int64_t end) {
    cases::Random random(seed, "chunk", begin);
    std::vector<double> values(end - begin);
    for (double& value : values) value = sample(random);
    write_values(tensor, begin, values);
  });
  return tensor;
}

}  // namespace npuref::ttk
