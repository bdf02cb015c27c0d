#include "npuref/judge/judge.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <mutex>

#include "npuref/cases/recipe.h"
#include "npuref/core/convert.h"
#include "npuref/core/error.h"
#include "npuref/core/float_environment.h"
#include "npuref/judge/bias.h"
#include "npuref/reference/reference.h"

namespace npuref::verify {
namespace {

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

// One output, while its values stream past.
struct Comparison {
  bool declared = false;
  OutputJudgement result{};
  Tensor got;
  Samples samples;
  std::int64_t compared = 0;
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
    comparison.result = {{},      output,           signature_.outputs[output].name,
                         dtype,   std::move(shape), got_[output] == nullptr,
                         rounding};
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
    // Kept between calls, as memory of this size is slow to get.
    thread_local Scratch scratch;
    for (std::size_t first = 0; first < values.size(); first += Scratch::kSize) {
      const std::size_t size = std::min(Scratch::kSize, values.size() - first);
      const ElementRun run{.offset = offset + static_cast<std::int64_t>(first),
                           .unrounded = values.subspan(first, size),
                           .bounds = bounds.empty() ? bounds : bounds.subspan(first, size),
                           .actual = std::span(scratch.actual).first(size),
                           .expected = std::span(scratch.expected).first(size),
                           .verdicts = std::span(scratch.verdicts).first(size)};
      read_values(comparison.got, run.offset, std::span(scratch.actual).first(size));
      const ElementCounts counts = judge_elements(run, comparison.result.dtype, comparison.result.rounding);
      if (!bounds.empty()) comparison.samples.add(run.offset, run.unrounded, run.bounds, run.actual);
      if (observer_) observer_({run, comparison.result, counts.wrong});
      const std::scoped_lock lock(mutex_);
      comparison.compared += static_cast<std::int64_t>(size);
      comparison.result.add(counts);
    }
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
  struct Scratch {
    static constexpr std::size_t kSize = 8192;

    std::vector<double> actual = std::vector<double>(kSize);
    std::vector<double> expected = std::vector<double>(kSize);
    std::vector<ElementVerdict> verdicts = std::vector<ElementVerdict>(kSize);
  };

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
    reference::Elements wanted;
    for (const Comparison& comparison : outputs) {
      if (comparison.got.has_data() && comparison.result.dtype == DType::Float32)
        wanted[comparison.result.output] = comparison.samples.for_rival();
    }
    std::erase_if(wanted, [](const auto& entry) { return entry.second.empty(); });
    RivalSink sink(outputs);
    reference::sample(rival->call, wanted, sink);
  }
  for (Comparison& comparison : outputs) {
    OutputJudgement& result = comparison.result;
    if (!comparison.got.has_data() || result.shape.empty()) continue;
    if (result.dtype == DType::Float32) {
      if (rival && comparison.samples.follow_rival()) {
        result.bias_fault = fmt::format("{} follows {}, not float32", result.name, rival->precision);
      }
    } else if (const FloatFormat* format = float_format(result.dtype);
               format != nullptr && comparison.samples.are_truncated(*format, result.shape.back())) {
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
  const StandardFloats standard_floats;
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
