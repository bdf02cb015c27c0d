#include "npuref/judge/judge.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <mutex>

#include "npuref/cases/recipe.h"
#include "npuref/core/convert.h"
#include "npuref/core/error.h"
#include "npuref/judge/bias.h"
#include "npuref/reference/reference.h"

namespace npuref::verify {
namespace {

constexpr std::size_t kWorstKept = 5;

// `got` under the expected type. Throws Error, saying what differs, if it is not that type or its bytes.
Tensor as_expected_type(const Tensor& got, DType dtype, const Shape& shape) {
  if (!got.has_data()) throw Error("has no data");
  if (got.dtype() == dtype && got.shape() == shape) return got;
  if (got.dtype() == DType::UInt8 && is_floating(dtype) && bit_width(dtype) <= 8) {
    if (got.shape() == shape)
      return bit_width(dtype) == 8 ? got.reinterpreted(dtype, shape) : pack_nibbles(got, dtype);
    Shape packed_rows = shape.empty() ? Shape{1} : shape;
    packed_rows.back() = packed_rows.back() % 2 == 0 ? packed_rows.back() / 2 : kUnknownDim;
    if (bit_width(dtype) == 4 &&
        (got.shape() == Shape{byte_size(dtype, shape)} || got.shape() == packed_rows)) {
      return got.reinterpreted(dtype, shape);
    }
  }
  throw Error(fmt::format("is {}; it must be {}", type_string(got), type_string(dtype, shape)));
}

// How many allowances the error is worth; for an exact output, the error itself.
double severity(const Mismatch& mismatch) {
  const double error = std::abs(mismatch.actual - mismatch.expected);
  if (std::isnan(error)) return INFINITY;
  return error /
         (mismatch.bound > 0 ? mismatch.bound : std::max(std::abs(mismatch.expected), 1e-30) * 0x1p-12);
}

void keep_worst(std::vector<Mismatch>& mismatches) {
  const auto kept = mismatches.begin() + std::min(mismatches.size(), kWorstKept);
  std::partial_sort(mismatches.begin(), kept, mismatches.end(), [](const Mismatch& a, const Mismatch& b) {
    return std::pair(-severity(a), a.index) < std::pair(-severity(b), b.index);
  });
  mismatches.erase(kept, mismatches.end());
}

// One output, while its values stream past.
struct Comparison {
  bool declared = false;
  OutputJudgement result{};
  Tensor got;
  const FloatFormat* format = nullptr;
  Samples samples;
  std::int64_t compared = 0;

  double round(double value) const {
    if (format == &kFloat32) return static_cast<float>(value);
    return format == nullptr ? value : format->round(value, result.rounding);
  }

  // Rounding is monotonic, so a correct device rounds to something between the rounded ends of its interval.
  ElementVerdict within(double value, double bound, double expected, double actual) const {
    if (actual == expected || (std::isnan(actual) && std::isnan(expected))) return ElementVerdict::Right;
    if (std::isinf(bound)) return ElementVerdict::Unspecified;
    if (round(value - bound) <= actual && actual <= round(value + bound)) return ElementVerdict::Right;
    const bool other_tie =
        result.rounding == Rounding::NearestAway && is_below_tie(value - std::copysign(bound, value), actual);
    return other_tie ? ElementVerdict::OtherTie : ElementVerdict::Wrong;
  }

  // The elements whose interval takes in every number of the dtype.
  std::int64_t count_open(std::span<const double> values, std::span<const double> bounds) const {
    const double largest = format != nullptr ? format->max() : std::numeric_limits<double>::max();
    std::int64_t open = 0;
    for (std::size_t i = 0; i < bounds.size(); ++i) {
      open += std::isinf(bounds[i]) || bounds[i] - std::abs(values[i]) >= largest ? 1 : 0;
    }
    return open;
  }

  // Whether `tie` is one, and `actual` its neighbour toward zero.
  bool is_below_tie(double tie, double actual) const {
    return std::abs(tie - actual) == format->ulp(actual) / 2 &&
           actual == format->round(tie, Rounding::TowardZero);
  }

  static ElementVerdict exactly(double expected, double actual) {
    const bool same = std::bit_cast<std::uint64_t>(actual) == std::bit_cast<std::uint64_t>(expected);
    return same || (std::isnan(actual) && std::isnan(expected)) ? ElementVerdict::Right
                                                                : ElementVerdict::Wrong;
  }

  double allowance(double value, double bound, double expected, double actual) const {
    if (!std::isfinite(expected)) return 0;
    return std::abs(round(actual < expected ? value - bound : value + bound) - expected);
  }
};

class JudgingSink : public reference::Sink {
 public:
  JudgingSink(const Signature& signature, const NamedTensors& got, const ChunkObserver& observer)
      : signature_(signature), observer_(observer), got_(signature.outputs.size()), outputs_(got_.size()) {
    for (const auto& [name, tensor] : got) {
      const std::optional<std::size_t> position = signature.find_output(name);
      if (!position) continue;
      if (got_[*position] != nullptr)
        throw Error(fmt::format("{}: output {} is given twice", signature.name, name));
      got_[*position] = &tensor;
    }
  }

  void declare(std::size_t output, DType dtype, Shape shape, Rounding rounding) override {
    Comparison& comparison = outputs_[output];
    comparison.declared = true;
    comparison.result = {output,           signature_.outputs[output].name, dtype,
                         std::move(shape), got_[output] == nullptr,         rounding};
    comparison.format = float_format(dtype);

    if (comparison.result.missing) return;
    try {
      comparison.got = as_expected_type(*got_[output], dtype, comparison.result.shape);
    } catch (const Error& error) {
      comparison.result.type_fault = fmt::format("{} {}", comparison.result.name, error.what());
      return;
    }
    if (bit_width(dtype) >= 16 && is_floating(dtype)) comparison.samples = Samples(comparison.got.size());
  }

  void put(std::size_t output, std::int64_t offset, std::span<const double> values,
           std::span<const double> bounds) override {
    Comparison& comparison = outputs_[output];
    if (!comparison.got.has_data() || values.empty()) return;
    std::vector<double> actual(values.size());
    std::vector<double> expected(values.size());
    std::vector<ElementVerdict> verdicts(values.size());
    read_values(comparison.got, offset, actual);
    for (std::size_t i = 0; i < values.size(); ++i) {
      expected[i] = comparison.round(values[i]);
      verdicts[i] = bounds.empty() ? Comparison::exactly(expected[i], actual[i])
                                   : comparison.within(values[i], bounds[i], expected[i], actual[i]);
    }
    const JudgedChunk chunk{comparison.result, offset, values, expected, actual, verdicts, bounds};
    if (!bounds.empty()) comparison.samples.add(offset, values, bounds, actual);
    if (std::any_of(verdicts.begin(), verdicts.end(),
                    [](auto verdict) { return verdict != ElementVerdict::Right; })) {
      tally(comparison, chunk, bounds);
    }
    const std::int64_t open = comparison.count_open(values, bounds);
    {
      const std::scoped_lock lock(mutex_);
      comparison.compared += std::ssize(values);
      comparison.result.open += open;
    }
    if (observer_) observer_(chunk);
  }

  void bounds_are_estimated() override { estimated_ = true; }
  bool is_estimated() const { return estimated_; }

  std::optional<double> given(std::size_t output, std::int64_t index) const override {
    if (!outputs_[output].got.has_data()) return std::nullopt;
    double value = 0;
    read_values(outputs_[output].got, index, std::span(&value, 1));
    return value;
  }

  bool wants_bounds() const override { return true; }

  std::vector<Comparison>& outputs() { return outputs_; }

 private:
  void tally(Comparison& comparison, const JudgedChunk& chunk, std::span<const double> bounds) {
    std::vector<Mismatch> wrong;
    for (std::size_t i = 0; i < chunk.verdicts.size(); ++i) {
      if (chunk.verdicts[i] != ElementVerdict::Wrong) continue;
      const double allowed = bounds.empty() ? 0
                                            : comparison.allowance(chunk.unrounded[i], bounds[i],
                                                                   chunk.expected[i], chunk.actual[i]);
      wrong.push_back(
          {chunk.offset + static_cast<std::int64_t>(i), chunk.expected[i], chunk.actual[i], allowed});
    }
    const std::int64_t count = std::ssize(wrong);
    keep_worst(wrong);

    const std::scoped_lock lock(mutex_);
    OutputJudgement& result = comparison.result;
    result.wrong += count;
    result.unspecified +=
        std::count(chunk.verdicts.begin(), chunk.verdicts.end(), ElementVerdict::Unspecified);
    result.other_ties += std::count(chunk.verdicts.begin(), chunk.verdicts.end(), ElementVerdict::OtherTie);
    result.worst.insert(result.worst.end(), wrong.begin(), wrong.end());
    keep_worst(result.worst);
  }

  const Signature& signature_;
  const ChunkObserver& observer_;
  std::vector<const Tensor*> got_;
  std::vector<Comparison> outputs_;
  bool estimated_ = false;
  std::mutex mutex_;
};

// Notes what a coarser computation gives at the sampled elements.
class RivalSink : public reference::Sink {
 public:
  explicit RivalSink(std::vector<Comparison>& outputs) : outputs_(outputs) {}

  void declare(std::size_t /*output*/, DType /*dtype*/, Shape /*shape*/, Rounding /*rounding*/) override {}
  void put(std::size_t output, std::int64_t offset, std::span<const double> values,
           std::span<const double> /*bounds*/) override {
    outputs_[output].samples.add_rival(offset, values);
  }
  bool wants_bounds() const override { return false; }

 private:
  std::vector<Comparison>& outputs_;
};

// Faults that stay within every element's bound, but show in the tensor as a whole.
void test_for_bias(const Operator& op, const Call& call, std::vector<Comparison>& outputs) {
  const auto coarser = op.cases ? op.cases->coarser : nullptr;
  const std::optional<cases::Rival> rival = coarser == nullptr ? std::nullopt : coarser(call);
  if (rival) {
    RivalSink sink(outputs);
    op.reference(rival->call, sink);
  }
  for (Comparison& comparison : outputs) {
    OutputJudgement& result = comparison.result;
    if (!comparison.got.has_data() || result.shape.empty()) continue;
    if (result.dtype == DType::Float32) {
      if (rival && comparison.samples.follow_rival()) {
        result.bias_fault = fmt::format("{} follows {}, not float32", result.name, rival->precision);
      }
    } else if (comparison.format != nullptr &&
               comparison.samples.are_truncated(*comparison.format, result.shape.back())) {
      result.bias_fault = fmt::format("{} is biased toward zero: it is truncated, not rounded", result.name);
    }
  }
}

}  // namespace

bool Judgement::passed() const {
  return std::none_of(outputs.begin(), outputs.end(),
                      [](const OutputJudgement& output) { return output.failed; });
}

std::string Judgement::summary() const {
  std::string text;
  for (const OutputJudgement& output : outputs) {
    if (!output.failed) continue;
    if (!text.empty()) text += "; ";
    if (output.missing) {
      text += fmt::format("{} is missing", output.name);
    } else if (output.wrong > 0) {
      const Mismatch& worst = output.worst.front();
      text += fmt::format("{}: {} of {} elements are wrong; at {} expected {:.9g} +- {:.3g}, got {:.9g}",
                          output.name, output.wrong, element_count(output.shape),
                          npuref::to_string(coordinates(output.shape, worst.index)), worst.expected,
                          worst.bound, worst.actual);
    } else {
      text += output.type_fault + output.bias_fault;
    }
  }
  return text;
}

Judgement judge(const Call& call, const NamedTensors& got, const ChunkObserver& observer) {
  const Operator& op = call.op();
  validate_for_run(call);
  JudgingSink sink(op.signature, got, observer);
  op.reference(call, sink);
  test_for_bias(op, call, sink.outputs());

  Judgement judgement{.estimated = sink.is_estimated()};
  for (Comparison& comparison : sink.outputs()) {
    if (!comparison.declared) continue;
    if (comparison.got.has_data() && comparison.compared != comparison.got.size()) {
      throw Error(fmt::format("{}: the reference gave {} values for the {} elements of {}", op.name(),
                              comparison.compared, comparison.got.size(), comparison.result.name));
    }
    OutputJudgement& result = judgement.outputs.emplace_back(std::move(comparison.result));
    result.failed = (result.missing && !op.signature.outputs[result.output].cpu_only) || result.wrong > 0 ||
                    !result.type_fault.empty() || !result.bias_fault.empty();
  }
  if (judgement.outputs.empty()) throw reference::NoVerdict(op.name() + ": the reference gave no output");
  return judgement;
}

}  // namespace npuref::verify
