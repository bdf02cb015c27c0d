#include "npuref/properties/shapes/case_text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

namespace npuref::shape_check {
namespace {

using Json = nlohmann::ordered_json;

std::string dump(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

Json to_json(const AttrValue& value) {
  Json list = Json::array();
  if (value.kind == AttrKind::kListListInt) {
    auto next = value.ints.begin();
    for (const std::int64_t length : value.row_lengths) {
      list.push_back(std::vector(next, next + length));
      next += length;
    }
    return list;
  }
  const bool bools = value.kind == AttrKind::kBool || value.kind == AttrKind::kListBool;
  for (const std::int64_t number : value.ints) list.push_back(bools ? Json(number != 0) : Json(number));
  // Through its shortest text, so that 1e-6 does not read 9.99999997e-7. JSON has no NaN or infinity.
  for (const float number : value.floats) {
    const std::string text = fmt::format("{}", number);
    list.push_back(Json::accept(text) ? Json::parse(text) : Json(text));
  }
  for (const std::string& text : value.strings) list.push_back(text);
  return value.kind < AttrKind::kListInt && !list.empty() ? list[0] : list;
}

std::string operand_text(const Operand& operand, bool marked) {
  std::vector<std::string> dims;
  for (const std::int64_t dim : marked ? operand.dims : operand.seen_dims()) {
    dims.push_back(fmt::format("{}{}", marked && operand.hidden.hides_dim(dims.size()) ? "?" : "", dim));
  }
  std::string text = fmt::format("{}{}[{}]", dtype_name(operand.dtype),
                                 marked && operand.hidden.rank ? "?" : "", fmt::join(dims, ","));
  if (operand.format != kFormatNd) text += "/" + format_name(operand.format);
  if (!operand.constant) return text;
  if (!marked && !operand.seen_constant()) return text + ":?";
  return text + fmt::format(":{}{}", operand.hidden.values ? "?" : "", fmt::join(operand.values, ","));
}

std::string member_name(const ParamDecl& param, std::size_t member) {
  return param.presence == Presence::kDynamic ? fmt::format("{}.{}", param.name, member) : param.name;
}

std::string to_text(const Interface& op, const Case& c, bool marked) {
  std::string text = op.name();
  for (std::size_t i = 0; i < c.inputs.size(); ++i) {
    for (std::size_t member = 0; member < c.inputs[i].size(); ++member) {
      text +=
          fmt::format(" {}={}", member_name(op.inputs[i], member), operand_text(c.inputs[i][member], marked));
    }
  }
  for (std::size_t i = 0; i < c.attrs.size(); ++i) {
    const AttrDecl& attr = op.attrs[i];
    if ((attr.has_default && !attr.required && attr.value == c.attrs[i]) ||
        attr.value.kind == AttrKind::kTensor)
      continue;
    text += fmt::format(" {}={}", attr.name, dump(to_json(c.attrs[i])));
  }
  const bool has_list = std::ranges::count(op.outputs, Presence::kDynamic, &ParamDecl::presence) > 0;
  if (has_list || std::ranges::count(c.output_counts, 0) > 0) {
    text += fmt::format(" @outputs={}", fmt::join(c.output_counts, ","));
  }
  if (c.soc != op.soc) text += " @soc=" + c.soc;
  for (std::size_t i = 0; marked && i < c.expected.size(); ++i) {
    const auto& [dims, dtype] = c.expected[i];
    text += fmt::format("{}{}[{}]", i == 0 ? " @expect=" : ",", dtype ? dtype_name(*dtype) : "",
                        fmt::join(dims, ","));
  }
  if (marked && c.vouched) text += " @valid";
  if (marked && c.logging) text += " @logging";
  return text;
}

}  // namespace

std::string to_replay_text(const Interface& op, const Case& c) { return to_text(op, c, true); }
std::string to_seen_text(const Interface& op, const Case& c) { return to_text(op, c, false); }

std::string to_json(const Interface& op, const Case& c) {
  Json json = {{"op", op.name()}, {"inputs", Json::object()}, {"attrs", Json::object()}, {"soc", c.soc}};
  for (std::size_t i = 0; i < c.inputs.size(); ++i) {
    for (std::size_t member = 0; const Operand& operand : c.inputs[i]) {
      Json& input = json["inputs"][member_name(op.inputs[i], member++)];
      input = {{"shape", operand.seen_dims()}, {"dtype", dtype_name(operand.dtype)}};
      if (operand.format != kFormatNd) input["format"] = format_name(operand.format);
      if (operand.seen_constant()) input["values"] = operand.values;
      if (operand.seen_dims() != operand.dims) input["concrete_shape"] = operand.dims;
    }
  }
  for (std::size_t i = 0; i < c.attrs.size(); ++i) json["attrs"][op.attrs[i].name] = to_json(c.attrs[i]);
  return dump(json);
}

}  // namespace npuref::shape_check
