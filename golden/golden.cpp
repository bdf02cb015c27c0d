#include "npuref/golden/golden.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "npuref/core/convert.h"
#include "npuref/core/interruption.h"
#include "npuref/reference/reference.h"

namespace npuref::golden {
namespace {

// Threads may add up in another order each time, so equal bits are too much to ask.
bool agree(const Tensor& a, const Tensor& b) {
  if (a.shape() != b.shape() || !a.has_data() || !b.has_data())
    return a.has_data() == b.has_data() && a.shape() == b.shape();
  const std::vector<double> values = to_doubles(a);
  const double slack = is_floating(a.dtype()) ? finite_rms(values) / 32 : 0;
  return std::ranges::equal(values, to_doubles(b),
                            [&](double x, double y) { return !(std::abs(x - y) > slack); });
}

std::string dtype_key(const Call& call) {
  std::string key;
  for_each_input(call, [&](std::size_t position, const Tensor& tensor) {
    key += fmt::format("{}:{}:{} ", position, to_string(tensor.dtype()), tensor.shape().size());
  });
  for (std::size_t i = 0; i < call.signature().attributes.size(); ++i)
    key += to_string(call.attribute(i)) + " ";
  return key;
}

}  // namespace

double finite_rms(std::span<const double> values) {
  double squares = 0;
  double count = 0;
  for (const double value : values) {
    if (!std::isfinite(value * value)) continue;
    squares += value * value;
    ++count;
  }
  return count == 0 ? 0 : std::sqrt(squares / count);
}

Call widened(Call call, DType dtype) {
  for_each_input(call, [&](std::size_t, Tensor& tensor) {
    if (!is_real(tensor.dtype()) || tensor.dtype() == dtype) return;
    Tensor wide = Tensor::allocate(dtype, tensor.shape());
    if (dtype == DType::Float64) read_values(tensor, 0, wide.as_mutable<double>());
    if (dtype == DType::Float32) read_values(tensor, 0, wide.as_mutable<float>());
    tensor = std::move(wide);
  });
  return call;
}

Golden::Golden(const Definition& definition, const Call& example)
    : function_(definition.golden),
      declared_dtypes_(definition.output_dtypes),
      intermediates_(definition.intermediates) {
  const std::string& name = example.op().name();
  std::optional<Outputs> first = try_run(widened(example, precision_));
  if (!first) precision_ = DType::Float32;
  Outputs second;
  try {
    second = run(widened(example, precision_));
  } catch (const reference::NoVerdict& refusal) {
    throw Error(fmt::format("{}: the golden must also take float32 in place of 16-bit floats, but {}", name,
                            refusal.what()));
  }
  if (!first) first = run(widened(example, precision_));
  for (std::size_t i = 0; i < second.size(); ++i) {
    if (agree((*first)[i], second[i])) continue;
    throw Error(
        fmt::format("{}: the golden gave two different {} for one call; pass its random numbers as an input",
                    name, example.signature().outputs[i].name));
  }
}

Outputs Golden::run(const Call& call) const {
  Interruptible::poll();
  Outputs outputs(call.signature().outputs.size());
  for (NamedTensor& output : function_(call)) {
    const std::optional<std::size_t> position = call.signature().find_output(output.name);
    if (!position)
      throw reference::NoVerdict(fmt::format("the golden returned {}, which no example gives", output.name));
    outputs[*position] = std::move(output.tensor);
  }
  return outputs;
}

std::optional<Outputs> Golden::try_run(const Call& call) const {
  try {
    return run(call);
  } catch (const reference::NoVerdict&) {
    return std::nullopt;
  }
}

std::vector<DType> Golden::output_dtypes(const Call& call, const Outputs& wide) const {
  if (declared_dtypes_) return declared_dtypes_(call);
  const std::string key = dtype_key(call);
  if (const std::scoped_lock lock(mutex_); dtypes_.contains(key)) return dtypes_.at(key);

  std::optional<DType> usual;
  bool takes_float64 = false;
  for_each_input(call, [&](std::size_t, const Tensor& tensor) {
    if (!usual && is_real(tensor.dtype())) usual = tensor.dtype();
    takes_float64 |= tensor.dtype() == DType::Float64;
  });
  // Many a function lacks 16-bit floats, or leaves its result in float64. A kernel then returns its input's
  // type.
  const std::optional<Outputs> own = try_run(call);
  std::vector<DType> dtypes;
  for (const Tensor& output : own.value_or(wide)) {
    const bool is_widened =
        output.dtype() == DType::Float64 ? !takes_float64 : !own && output.dtype() == precision_;
    dtypes.push_back(is_widened ? usual.value_or(DType::Float32) : output.dtype());
  }
  const std::scoped_lock lock(mutex_);
  return dtypes_[key] = dtypes;
}

std::optional<std::int64_t> Golden::reach(const Call& wide_call, const Outputs& wide,
                                          std::size_t position) const {
  // A NaN gets past factors of 0, where a changed number would not.
  const double poison = std::numeric_limits<double>::quiet_NaN();
  Call poisoned = wide_call;
  Tensor& input = poisoned.list(position).front() = wide_call.list(position).front().clone();
  if (input.size() == 0) return 0;
  for (const std::int64_t index : {std::int64_t{0}, input.size() / 2})
    write_values(input, index, {&poison, 1});
  const std::optional<Outputs> outputs = try_run(poisoned);
  if (!outputs) return std::nullopt;
  std::int64_t changed = 0;
  for (std::size_t i = 0; i < wide.size(); ++i) {
    if (!wide[i].has_data()) continue;
    if (!(*outputs)[i].has_data() || (*outputs)[i].shape() != wide[i].shape()) return std::nullopt;
    const std::vector<double> before = to_doubles(wide[i]);
    const std::vector<double> after = to_doubles((*outputs)[i]);
    for (std::size_t k = 0; k < before.size(); ++k)
      changed += before[k] != after[k] && !std::isnan(before[k]) ? 1 : 0;
  }
  return changed;
}

}  // namespace npuref::golden
