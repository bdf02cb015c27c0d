#include "npuref/judge/causes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <mutex>
#include <set>

#include "npuref/cases/causes/variants.h"
#include "npuref/core/convert.h"
#include "npuref/core/error.h"
#include "npuref/infer/inference.h"
#include "npuref/reference/reference.h"

namespace npuref::verify {
namespace {

using cases::causes::Explains;
using cases::causes::Variant;

constexpr std::size_t kMostCauses = 2;
// With this many distinct wrong values reproduced, a variant is named even if the port strays into it only in
// places.
constexpr std::size_t kConvincing = 8;

// A port that has the right value and stores it wrongly.
struct Conversion {
  std::string_view cause;
  double (*convert)(double value, const FloatFormat& format);
  Explains explains = Explains::OrdinaryValues;
};

template <Rounding Mode>
double rounded(double value, const FloatFormat& format) {
  return format.round(value, Mode);
}

constexpr Conversion kConversions[] = {
    {"the result is truncated instead of rounded", rounded<Rounding::TowardZero>},
    {"ties are rounded away from zero", rounded<Rounding::NearestAway>},
    {"the result goes through bfloat16",
     [](double v, const FloatFormat& f) { return f.round(kBFloat16.round(v)); }},
    {"the result goes through float16",
     [](double v, const FloatFormat& f) { return f.round(kFloat16.round(v)); }},
    {"subnormal results are flushed to zero",
     [](double v, const FloatFormat& f) {
       return std::abs(f.round(v)) < f.min_normal() ? v * 0 : f.round(v);
     },
     Explains::AnyValues},
    {"overflow saturates instead of giving infinity",
     [](double v, const FloatFormat& f) { return std::clamp(f.round(v), -f.max(), f.max()); }},
};

double stored_as(DType dtype, double value, Rounding rounding) {
  Tensor cell = Tensor::zeros(dtype, {2});
  write_values(cell, 0, std::span(&value, 1), rounding);
  read_values(cell, 0, std::span(&value, 1));
  return value;
}

// How well one variant's predictions match the port.
class Trial {
 public:
  explicit Trial(const Evidence& evidence) : samples_(evidence.wrong().samples()), wrong_(samples_.size()) {
    for (const Sample& sample : evidence.right().samples()) samples_.push_back(sample);
  }

  const std::vector<Sample>& samples() const { return samples_; }

  bool matches(std::size_t i, double prediction) const {
    const Sample& sample = samples_[i];
    if (std::isnan(prediction) || std::isnan(sample.actual))
      return std::isnan(prediction) == std::isnan(sample.actual);
    if (prediction == sample.actual) return true;
    if (std::isinf(prediction) || std::isinf(sample.actual)) return false;
    const double error = std::abs(sample.actual - sample.expected);
    // Of a wrong element it must explain nearly all the error; a right one it must leave about right.
    const double allowed = i < wrong_ ? error / 16 : 2 * error + 0x1p-20 * std::abs(sample.actual);
    return std::abs(prediction - sample.actual) <=
           (std::isfinite(allowed) ? allowed : 0x1p-20 * std::abs(prediction));
  }
  void record(std::size_t i, bool matched) {
    ++seen_;
    if (!matched) ++(i < wrong_ ? wrong_misses_ : right_misses_);
  }

  bool refuted() const { return wrong_misses_ * 10 > wrong_; }
  bool decided() const { return refuted() || seen_ == samples_.size(); }
  bool explains_wrong() const { return decided() && !refuted(); }
  bool explains_all() const {
    return decided() && !refuted() && right_misses_ * 25 <= samples_.size() - wrong_;
  }

 private:
  std::vector<Sample> samples_;  // the wrong ones first
  std::size_t wrong_;
  std::size_t seen_ = 0;
  std::size_t wrong_misses_ = 0;
  std::size_t right_misses_ = 0;
};

// Feeds a trial from the reference's run on a changed call, and cuts the run short once the trial is decided.
class TrialSink final : public reference::Sink {
 public:
  struct Decided : std::exception {};

  TrialSink(Trial& trial, const OutputJudgement& output, const Call& call, const Variant& variant)
      : trial_(trial), output_(output) {
    for (std::size_t i = 0; const Sample& sample : trial.samples()) {
      wanted_.emplace(
          variant.source != nullptr ? variant.source(call, output.shape, sample.index) : sample.index, i++);
    }
  }

  void declare(std::size_t output, DType dtype, Shape shape, Rounding rounding) override {
    if (output != output_.output) return;
    if (dtype != output_.dtype || shape != output_.shape) throw Decided();
    rounding_ = rounding;
  }

  void put(std::size_t output, std::int64_t offset, std::span<const double> values,
           std::span<const double> /*bounds*/) override {
    if (output != output_.output) return;
    const auto end = wanted_.lower_bound(offset + std::ssize(values));
    for (auto entry = wanted_.lower_bound(offset); entry != end; ++entry) {
      const auto [index, sample] = *entry;
      const std::lock_guard lock(mutex_);
      trial_.record(sample,
                    trial_.matches(sample, stored_as(output_.dtype, values[index - offset], rounding_)));
      if (trial_.decided()) throw Decided();
    }
  }

  bool wants_bounds() const override { return false; }

 private:
  Trial& trial_;
  const OutputJudgement& output_;
  std::multimap<std::int64_t, std::size_t> wanted_;  // from the reference's index to the sample
  Rounding rounding_ = Rounding::NearestEven;
  std::mutex mutex_;
};

Trial try_variant(Trial trial, Call call, const OutputJudgement& output, const Variant& variant) {
  const Operator& op = call.op();
  TrialSink sink(trial, output, call, variant);
  try {
    if (variant.change) variant.change(call);
    validate_for_run(call);
    op.reference(call, sink);
  } catch (const TrialSink::Decided&) {
    return trial;
  } catch (const Error&) {
    return trial;  // undecided: the variant does not apply to this call
  }
  return trial;
}

Trial try_summation(Trial trial, const std::vector<cases::causes::Terms>& terms,
                    const cases::causes::Summation& summation, const FloatFormat& format,
                    bool ties_either_way) {
  for (std::size_t i = 0; i < terms.size(); ++i) {
    const double sum = summation.sum(terms[i]);
    trial.record(i, trial.matches(i, format.round(sum)) ||
                        (ties_either_way && trial.matches(i, format.round(sum, Rounding::NearestAway))));
  }
  return trial;
}

Trial try_conversion(Trial trial, const Conversion& conversion, const FloatFormat& format) {
  for (std::size_t i = 0; i < trial.samples().size(); ++i) {
    trial.record(i, trial.matches(i, conversion.convert(trial.samples()[i].unrounded, format)));
  }
  return trial;
}

std::size_t distinct_ordinary_values(const std::vector<Sample>& samples) {
  std::set<double> values;
  for (const Sample& sample : samples) {
    if (std::isfinite(sample.actual) && sample.actual != 0 && !std::isnan(sample.expected))
      values.insert(sample.actual);
  }
  return values.size();
}

}  // namespace

std::string likely_cause(const Call& call, const OutputJudgement& output, const Evidence& evidence) {
  if (output.wrong == 0) return {};
  const Trial fresh(evidence);
  std::vector<std::string_view> everywhere;
  std::vector<std::string_view> in_places;
  const std::size_t ordinary = distinct_ordinary_values(evidence.wrong().samples());
  const auto note = [&](const auto& candidate, const Trial& trial) {
    if (ordinary == 0 && candidate.explains == Explains::OrdinaryValues) return;
    if (trial.explains_all()) everywhere.push_back(candidate.cause);
    if (trial.explains_wrong() && ordinary >= kConvincing) in_places.push_back(candidate.cause);
  };

  const cases::Causes known = call.op().causes ? *call.op().causes : cases::Causes{};
  for (const Variant& variant : known.variants) {
    if (variant.output.empty() || variant.output == output.name) {
      note(variant, try_variant(fresh, call, output, variant));
    }
  }
  if (const FloatFormat* format = float_format(output.dtype)) {
    for (const Conversion& conversion : kConversions) {
      note(conversion, try_conversion(fresh, conversion, *format));
    }
    if (known.terms != nullptr && output.output == 0) {
      std::vector<cases::causes::Terms> terms;
      for (const Sample& sample : fresh.samples()) terms.push_back(known.terms(call, sample.index));
      for (const cases::causes::Summation& summation : cases::causes::wrong_summations()) {
        note(summation, try_summation(fresh, terms, summation, *format, known.ties_either_way));
      }
    }
  }

  const std::vector<std::string_view>& found = everywhere.empty() ? in_places : everywhere;
  // A case that so many variants agree on says nothing about which it is.
  if (found.empty() || found.size() > 2 * kMostCauses) return {};
  return fmt::format("{}{}", everywhere.empty() ? "in places, " : "",
                     fmt::join(std::span(found).first(std::min(found.size(), kMostCauses)), "; or "));
}

}  // namespace npuref::verify
