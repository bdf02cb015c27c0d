#include "npuref/properties/shapes/golden_oracle.h"

#include <algorithm>
#include <numeric>

#include "npuref/properties/shapes/case_text.h"

namespace npuref::shape_check {
namespace {

constexpr int kMostVainRetries = 8;

bool holds_integers(std::string_view dtype) {
  return dtype.starts_with("int") || dtype.starts_with("uint") || dtype == "bool";
}

bool has_integer_data(const Case& c) {
  return std::ranges::any_of(c.operands(), [](const Operand* operand) {
    return !operand->constant && holds_integers(dtype_name(operand->dtype));
  });
}

Case with_inputs(Case c, const std::vector<golden::Slot>& inputs) {
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    for (std::size_t k = 0; k < std::min(inputs[i].arrays.size(), c.inputs[i].size()); ++k) {
      const golden::Array& array = inputs[i].arrays[k];
      Operand& operand = c.inputs[i][k];
      operand.dims = array.shape;
      if (operand.constant && !array.values.empty()) operand.values = array.values;
    }
  }
  return c;
}

std::string key_of(const Interface& op, Case c) {
  c.disown();
  c.logging = false;
  return to_replay_text(op, c);
}

}  // namespace

Attribute to_attribute(const AttrValue& value) {
  std::vector<double> reals(value.floats.size());
  std::ranges::transform(value.floats, reals.begin(), as_written);
  switch (value.kind) {
    case AttrKind::kInt:
    case AttrKind::kType: return value.ints.at(0);
    case AttrKind::kBool: return value.ints.at(0) != 0;
    case AttrKind::kFloat: return reals.at(0);
    case AttrKind::kString: return value.strings.at(0);
    case AttrKind::kListFloat: return reals;
    case AttrKind::kListString:
    case AttrKind::kTensor: return {};
    default: return value.ints;
  }
}

std::int32_t declared_dtype(const Interface& op, const Case& c, std::size_t output) {
  std::vector<std::int32_t> dtypes;
  for (const Combination* combination : matching_combinations(op, c)) {
    std::ranges::copy(combination->outputs[output].dtypes, std::back_inserter(dtypes));
  }
  for (std::size_t i = 0; i < op.attrs.size(); ++i) {
    if (!names_dtype(op.attrs[i].name) || c.attrs[i].ints.size() != 1) continue;
    if (const auto named = std::ranges::find(dtypes, c.attrs[i].ints[0]); named != dtypes.end())
      return *named;
  }
  const std::int32_t first = c.operands().empty() ? 0 : c.operands()[0]->dtype;
  return dtypes.empty() || std::ranges::count(dtypes, first) > 0 ? first : dtypes[0];
}

golden::Request to_request(const Interface& op, const Case& c) {
  golden::Request request{.soc = platform_name(c.soc)};
  for (std::size_t i = 0; i < c.inputs.size(); ++i) {
    golden::Slot& slot = request.inputs.emplace_back();
    slot.is_list = op.inputs[i].presence == Presence::kDynamic;
    for (const Operand& operand : c.inputs[i]) {
      slot.arrays.push_back({.dtype = dtype_name(operand.dtype),
                             .shape = operand.dims,
                             .format = format_name(operand.format),
                             .values = operand.values});
    }
  }
  for (std::size_t i = 0; i < c.attrs.size(); ++i) {
    const AttrDecl& attr = op.attrs[i];
    request.attributes.push_back({attr.name, to_attribute(c.attrs[i]), c.attrs[i].row_lengths,
                                  attr.has_default && attr.value == c.attrs[i]});
  }
  const std::int32_t format = c.operands().empty() ? kFormatNd : c.operands()[0]->format;
  for (std::size_t i = 0; i < op.outputs.size(); ++i) {
    const golden::Array output{.dtype = dtype_name(declared_dtype(op, c, i)), .format = format_name(format)};
    request.outputs.push_back(
        {std::vector(c.output_counts[i], output), op.outputs[i].presence == Presence::kDynamic});
  }
  return request;
}

GoldenOracle::GoldenOracle(const Interface& op, std::unique_ptr<golden::PythonGolden> golden)
    : op_(op), golden_(std::move(golden)) {
  if (golden_->makes_inputs()) data_.push_back(Data::FromInputFunction);
  data_.insert(data_.end(), {Data::OneIndices, Data::RisingIndices, Data::RowOffsets});
}

golden::Request GoldenOracle::request_for(const Case& c, Data data) const {
  golden::Request request = to_request(op_, c);
  request.make_inputs = data == Data::FromInputFunction;
  for (golden::Slot& slot : request.inputs) {
    for (golden::Array& array : slot.arrays) {
      if (data == Data::Zeros || !array.values.empty()) continue;
      if (!holds_integers(array.dtype)) {
        // Fit for logarithms, roots and probabilities.
        std::tie(array.low, array.high) = data == Data::Mixed ? std::pair(-9.0, 9.0) : std::pair(0.1, 0.9);
        continue;
      }
      array.low = data == Data::OneIndices ? 1 : 0;
      array.high = data == Data::ZeroIndices ? 0 : 1;
      if (data != Data::RisingIndices && data != Data::RowOffsets) continue;
      array.values.resize(element_count(array.shape));
      std::iota(array.values.begin(), array.values.end(), 0);
      if (data != Data::RowOffsets || c.operands()[0]->dims.empty()) continue;
      // A list of groups, whose last ends with the first input's rows.
      for (std::int64_t& end : array.values)
        end = (end + 1) * c.operands()[0]->dims[0] / std::ssize(array.values);
    }
  }
  return request;
}

Realized GoldenOracle::run(const Case& c, const golden::Request& request) {
  golden::Reply reply = golden_->call(request);
  ++calls_;
  seconds_ += reply.seconds;
  calls_out_of_time_ += reply.out_of_time ? 1 : 0;
  if (!reply.missing_module.empty()) ++missing_modules_[reply.missing_module];
  Realized realized{std::move(reply.outputs), std::move(reply.failure), std::move(reply.lines)};
  if (Case remade = with_inputs(c, reply.inputs); !(remade == c)) {
    remade.disown();
    normalize(op_, remade);
    realized.remade = std::move(remade);
  }
  return realized;
}

const Realized& GoldenOracle::realize(const Case& c) {
  static const Realized unasked{.failure = "it has used up its time"};
  const std::string key = key_of(op_, c);
  if (is_spent() && !known_.contains(key)) return unasked;
  const auto [entry, fresh] = known_.try_emplace(key);
  auto& [realized, used] = entry->second;
  if (!fresh) return realized;
  const std::int64_t slow_before = calls_out_of_time_;
  realized = run(c, request_for(c, used = data_[0]));
  if (realized.returned()) return realized;
  // Most failures are the shapes' fault, and other data would only meet them again.
  int& vain = vain_retries_[realized.lines];
  for (auto other = data_.begin() + 1; other != data_.end() && vain < kMostVainRetries; ++other) {
    if (calls_out_of_time_ > slow_before) break;
    if (*other != Data::FromInputFunction && data_[0] != Data::FromInputFunction && !has_integer_data(c))
      continue;
    Realized again = run(c, request_for(c, *other));
    if (!again.returned()) continue;
    realized = std::move(again);
    used = *other;
    std::rotate(data_.begin(), other, other + 1);
    vain = 0;
    return realized;
  }
  ++vain;
  return realized;
}

bool GoldenOracle::shape_follows_data(const Case& c, std::size_t output) {
  const Shape shape = realize(c).outputs[output]->shape;
  const auto changes_it = [&](Data data) {
    const Realized other = run(c, request_for(c, data));
    return output < other.outputs.size() && other.outputs[output] && other.outputs[output]->shape != shape;
  };
  return std::ranges::any_of(std::array{Data::Zeros, Data::Mixed, Data::OneIndices, Data::RisingIndices},
                             changes_it);
}

bool GoldenOracle::dtype_follows_keyword(const Case& c, std::size_t output, std::int32_t dtype) {
  golden::Request request = request_for(c, known_.at(key_of(op_, c)).second);
  for (std::size_t flat = 0; golden::Slot & slot : request.outputs) {
    for (golden::Array& array : slot.arrays) {
      if (flat++ == output) array.dtype = dtype_name(dtype);
    }
  }
  const Realized other = run(c, request);
  return output < other.outputs.size() && other.outputs[output] &&
         find_cann_dtype(other.outputs[output]->dtype) == dtype;
}

}  // namespace npuref::shape_check
