#include "npuref/judge/causes.h"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <set>

#include "npuref/cases/causes/variants.h"
#include "npuref/core/convert.h"
#include "npuref/core/error.h"
#include "npuref/infer/inference.h"
#include "npuref/judge/faults.h"
#include "npuref/reference/reference.h"

namespace npuref::verify {
namespace {

using cases::causes::Explains;
using cases::causes::Variant;

constexpr std::int64_t kLargeCall = 1 << 24;  // input elements

// A port that has the right value and stores it wrongly.
struct Conversion {
  std::string_view cause;
  double (*convert)(double value, const FloatFormat& format);  // what then goes into the usual rounding
  Explains explains = Explains::OrdinaryValues;
  int least_bits = 4;  // of the outputs to which it can apply
};

constexpr Conversion kConversions[] = {
    {"the result is truncated instead of rounded",
     [](double v, const FloatFormat& f) { return f.round(v, Rounding::TowardZero); }},
    {"ties are rounded away from zero",
     [](double v, const FloatFormat& f) { return f.round(v, Rounding::NearestAway); }},
    {"the result goes through bfloat16", [](double v, const FloatFormat&) { return kBFloat16.round(v); }},
    {"the result goes through float16", [](double v, const FloatFormat&) { return kFloat16.round(v); }},
    {"subnormal results are flushed to zero",
     [](double v, const FloatFormat& f) { return std::abs(f.round(v)) < f.min_normal() ? v * 0 : v; },
     Explains::AnyValues},
    {"overflow saturates instead of giving infinity",
     [](double v, const FloatFormat& f) { return std::clamp(v, -f.max(), f.max()); }, Explains::AnyValues,
     16},
};

double stored_as(DType dtype, double value, Rounding rounding) {
  Tensor cell = Tensor::zeros(dtype, {2});
  write_values(cell, 0, std::span(&value, 1), rounding);
  read_values(cell, 0, std::span(&value, 1));
  return value;
}

// How well one variant's predictions match one output of the port.
class Trial {
 public:
  Trial(const Witness& witness, bool call_is_right)
      : output_(witness.output),
        call_is_right_(call_is_right),
        samples_(witness.evidence->wrong().samples()),
        wrong_(samples_.size()) {
    for (const Sample& sample : witness.evidence->right().samples()) samples_.push_back(sample);
  }

  const OutputJudgement& output() const { return *output_; }
  const std::vector<Sample>& samples() const { return samples_; }

  bool matches(std::size_t i, double prediction) const {
    const Sample& sample = samples_[i];
    if (std::isnan(prediction) || std::isnan(sample.actual))
      return std::isnan(prediction) == std::isnan(sample.actual);
    if (prediction == sample.actual)
      return i >= wrong_ || sample.expected != 0 || std::signbit(prediction) == std::signbit(sample.actual);
    if (std::isinf(prediction) || std::isinf(sample.actual)) return false;
    const double error = std::abs(sample.actual - sample.expected);
    // Of a wrong element it must explain nearly all the error; a right one it must leave about right.
    const double allowed = i < wrong_ ? error / 16 : 2 * (error + sample.bound);
    return std::abs(prediction - sample.actual) <=
           (std::isfinite(allowed) ? allowed : 0x1p-20 * std::abs(prediction));
  }
  void record(std::size_t i, bool matched) {
    ++seen_;
    if (!matched) ++(i < wrong_ ? wrong_misses_ : right_misses_);
  }

  bool may_explain() const { return call_is_right_ || (wrong_ > 0 && wrong_misses_ * 10 <= wrong_); }
  bool is_complete() const { return seen_ == samples_.size(); }
  // A code or an integer that is wrong is mostly one step off, so many a variant fits it in places.
  bool is_coarse() const { return bit_width(output_->dtype) < 16 || !is_floating(output_->dtype); }
  bool spoils_right_ones() const { return right_misses_ * 25 > (is_coarse() ? 0 : samples_.size() - wrong_); }

  // The unlike errors among the samples; for a cause about special values, every error counts as enough.
  int evidence(Explains explains) const {
    std::set<std::pair<double, double>> errors;
    for (const Sample& sample : std::span(samples_).first(wrong_)) {
      if (std::isfinite(sample.actual) && sample.actual != 0 && !std::isnan(sample.expected))
        errors.emplace(std::abs(sample.expected), std::abs(sample.actual));
    }
    return std::max(static_cast<int>(errors.size()), explains == Explains::AnyValues ? kConvincing : 0);
  }

 private:
  const OutputJudgement* output_;
  bool call_is_right_;           // then the question is only whether the variant would be right too
  std::vector<Sample> samples_;  // the wrong ones first
  std::size_t wrong_;
  std::size_t seen_ = 0;
  std::size_t wrong_misses_ = 0;
  std::size_t right_misses_ = 0;
};

using Trials = std::vector<Trial>;

// Feeds the trials from the reference's run on a changed call, and cuts the run short once all are refuted.
class TrialSink final : public reference::Sink {
 public:
  struct Refuted : std::exception {};

  TrialSink(Trials& trials, const Call& call, const Variant& variant) : call_(call), variant_(variant) {
    for (Trial& trial : trials) {
      if (!variant.output.empty() && variant.output != trial.output().name) continue;
      Feed& feed = feeds_[trial.output().output] = {&trial};
      for (std::size_t i = 0; const Sample& sample : trial.samples()) {
        feed.wanted.emplace(variant.source != nullptr
                                ? variant.source(call, trial.output().shape, sample.index)
                                : sample.index,
                            i++);
      }
    }
  }

  reference::Elements elements() const {
    reference::Elements all;
    for (const auto& [output, feed] : feeds_) {
      for (const auto& [index, sample] : feed.wanted) all[output].insert(index);
    }
    return all;
  }

  bool is_open() const {
    return std::ranges::any_of(feeds_, [](const auto& entry) { return entry.second.trial->may_explain(); });
  }

  void declare(std::size_t output, DType dtype, Shape shape, Rounding rounding) override {
    const auto feed = feeds_.find(output);
    if (feed == feeds_.end()) return;
    if (dtype != feed->second.trial->output().dtype || shape != feed->second.trial->output().shape)
      throw Refuted();
    feed->second.rounding = rounding;
  }

  void put(std::size_t output, std::int64_t offset, std::span<const double> values,
           std::span<const double> /*bounds*/) override {
    const auto found = feeds_.find(output);
    if (found == feeds_.end()) return;
    const auto& [trial, wanted, rounding] = found->second;
    const auto end = wanted.lower_bound(offset + std::ssize(values));
    for (auto entry = wanted.lower_bound(offset); entry != end; ++entry) {
      const auto [index, sample] = *entry;
      double value = values[index - offset];
      if (variant_.adjust) value = variant_.adjust(call_, output, index, value);
      const std::lock_guard lock(mutex_);
      trial->record(sample, trial->matches(sample, stored_as(trial->output().dtype, value, rounding)));
      if (!is_open()) throw Refuted();
    }
  }

  bool wants_bounds() const override { return false; }

 private:
  struct Feed {
    Trial* trial;
    std::multimap<std::int64_t, std::size_t> wanted;  // from the reference's index to the sample
    Rounding rounding = Rounding::NearestEven;
  };

  const Call& call_;
  const Variant& variant_;
  std::map<std::size_t, Feed> feeds_;  // by output
  std::mutex mutex_;
};

std::vector<const std::byte*> input_memory(const Call& call) {
  std::vector<const std::byte*> addresses;
  for (const NamedTensor& input : call.named_inputs()) addresses.push_back(input.tensor.bytes().data());
  return addresses;
}

bool is_same_call(const Call& a, const Call& b) {
  for (std::size_t i = 0; i < a.signature().attributes.size(); ++i) {
    if (a.attribute(i) != b.attribute(i)) return false;
  }
  return a.soc() == b.soc() && input_memory(a) == input_memory(b);
}

bool are_right(std::span<const Witness> witnesses) {
  return std::ranges::none_of(witnesses, [](const Witness& witness) { return witness.output->wrong > 0; });
}

class Matcher {
 public:
  Matcher(const Call& call, std::span<const Witness> witnesses,
          const std::optional<std::vector<std::string>>& suspects)
      : call_(call), suspects_(suspects), tried_{call} {
    for (const Witness& witness : witnesses) fresh_.emplace_back(witness, are_right(witnesses));
    found_.matches.resize(witnesses.size());
  }

  Suspicions run() && {
    // A copy, as `terms` may keep a cache.
    const cases::Causes known = call_.op().causes ? *call_.op().causes : cases::Causes{};
    for (const Variant& variant : known.variants) try_variant(variant);
    for (const Variant& variant : cases::causes::general_variants(call_)) try_variant(variant);
    for (const Conversion& conversion : kConversions) try_conversion(conversion);
    if (known.terms != nullptr && fresh_.front().output().output == 0) try_summations(known);
    return std::move(found_);
  }

 private:
  bool is_suspect(std::string_view cause) const {
    return !suspects_ || std::ranges::count(*suspects_, cause) > 0;
  }

  void note(std::string_view cause, Explains explains, const Trials& trials) {
    const bool in_places = std::ranges::any_of(trials, [](const Trial& trial) {
      return trial.spoils_right_ones() && (trial.may_explain() || trial.output().wrong == 0);
    });
    if (in_places) found_.too_wide.emplace_back(cause);
    for (std::size_t i = 0; i < trials.size(); ++i) {
      if (trials[i].output().wrong == 0 || !trials[i].may_explain() || !trials[i].is_complete()) continue;
      if (in_places && trials[i].is_coarse()) continue;
      found_.matches[i].push_back({std::string(cause), in_places, trials[i].evidence(explains)});
    }
  }

  void try_variant(const Variant& variant) {
    if (!is_suspect(variant.cause)) return;
    Trials trials = fresh_;
    TrialSink sink(trials, call_, variant);
    if (!sink.is_open()) return;
    try {
      Call changed = call_;
      if (variant.change) variant.change(changed);
      if (variant.source == nullptr && !variant.adjust) {
        if (std::ranges::any_of(tried_, [&](const Call& other) { return is_same_call(changed, other); }))
          return;
        // One with new inputs is too large to keep, and equals no other.
        if (input_memory(changed) == input_memory(call_)) tried_.push_back(changed);
      }
      validate_for_run(changed);
      // A later output of a large call can need the whole reference, so the first wrong one must fit before
      // that.
      const auto first =
          std::ranges::find_if(fresh_, [&](const Trial& trial) { return trial.output().wrong > 0; });
      if (is_large_ && first != fresh_.end() && variant.output.empty()) {
        Trials alone = {*first};
        TrialSink screen(alone, call_, variant);
        reference::sample(changed, screen.elements(), screen);
      }
      reference::sample(changed, sink.elements(), sink);
    } catch (const TrialSink::Refuted&) {
      return;
    } catch (const Error&) {
      return;  // the variant does not apply to this call
    }
    note(variant.cause, variant.explains, trials);
  }

  // A port may store just one of its outputs wrongly, so each is tried alone.
  void try_conversion(const Conversion& conversion) {
    for (std::size_t i = 0; i < fresh_.size() && is_suspect(conversion.cause); ++i) {
      const FloatFormat* format = float_format(fresh_[i].output().dtype);
      if (format == nullptr || bit_width(fresh_[i].output().dtype) < conversion.least_bits ||
          !fresh_[i].may_explain())
        continue;
      Trials trials = fresh_;
      for (std::size_t k = 0; const Sample& sample : fresh_[i].samples()) {
        const double value = conversion.convert(sample.unrounded, *format);
        // A 16-bit result may take either side of a tie.
        trials[i].record(k, trials[i].matches(k, format->round(value, fresh_[i].output().rounding)) ||
                                (!trials[i].is_coarse() && trials[i].matches(k, format->round(value))));
        ++k;
      }
      note(conversion.cause, conversion.explains, trials);
    }
  }

  void try_summations(const cases::Causes& known) {
    const FloatFormat* format = float_format(fresh_.front().output().dtype);
    if (format == nullptr) return;
    const std::vector<Sample>& samples = fresh_.front().samples();
    std::vector<cases::causes::Terms> terms;
    for (const cases::causes::Summation& summation : cases::causes::wrong_summations()) {
      if (!is_suspect(summation.cause)) continue;
      Trials trials = {fresh_.front()};
      Trial& trial = trials.front();
      for (std::size_t i = 0; i < samples.size() && trial.may_explain(); ++i) {
        if (i == terms.size()) terms.push_back(known.terms(call_, samples[i].index));
        const double sum = summation.sum(terms[i]);
        trial.record(
            i, trial.matches(i, format->round(sum)) ||
                   (known.ties_either_way && trial.matches(i, format->round(sum, Rounding::NearestAway))));
      }
      note(summation.cause, summation.explains, trials);
    }
  }

  const Call& call_;
  const std::optional<std::vector<std::string>>& suspects_;
  bool is_large_ = input_elements(call_) > kLargeCall;
  Trials fresh_;
  Suspicions found_;
  std::vector<Call> tried_;  // so that two names for one change do not both match
};

}  // namespace

Suspicions match_causes(const Call& call, std::span<const Witness> witnesses,
                        const std::optional<std::vector<std::string>>& suspects) {
  if (suspects ? suspects->empty() : are_right(witnesses))
    return {std::vector<std::vector<Match>>(witnesses.size())};
  return Matcher(call, witnesses, suspects).run();
}

std::string likely_cause(const std::vector<Match>& matches) {
  for (const bool in_places : {false, true}) {
    std::vector<std::string> causes;
    for (const Match& match : matches) {
      if (match.in_places == in_places && match.evidence >= (in_places ? kConvincingInPlaces : kConvincing))
        causes.push_back(match.cause);
    }
    if (!causes.empty()) return causes.size() > kMostCauses ? "" : cause_text(causes, in_places);
  }
  return {};
}

}  // namespace npuref::verify
