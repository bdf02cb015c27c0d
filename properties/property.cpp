#include "npuref/properties/property.h"

#include <map>

namespace npuref::properties {

verify::Size draw_size(verify::Choices& choices) {
  return choices.one_in(100) ? verify::Size::Medium : verify::Size::Tiny;
}

Trial draw_trial(const Operator& op, Soc soc, verify::Choices& choices) {
  verify::Recipe recipe = verify::draw_recipe(op, choices, {soc, draw_size(choices)});
  Call call = verify::expand(recipe);
  NamedTensors realized = reference::realize(op.reference, call);
  return {op, std::move(recipe), std::move(call), std::move(realized)};
}

std::vector<Property> properties_of(const Operator& op) {
  static const std::map<std::string_view, std::vector<Property> (*)()> kLaws = {
      {"NsaCompress", laws::nsa_compress},
      {"AttentionWorkerCombine", laws::attention_worker_combine},
      {"DynamicMxQuant", laws::dynamic_mx_quant},
      {"AttentionUpdate", laws::attention_update},
      {"MhcPre", laws::mhc_pre},
  };
  std::vector<Property> all;
  for (const auto& group : {inference_properties(), kernel_properties(), kLaws.at(op.name())()}) {
    all.insert(all.end(), group.begin(), group.end());
  }
  return all;
}

std::optional<Violation> violation_of(const Property& property, const Trial& trial,
                                      verify::Choices& choices) {
  try {
    property.check(trial, choices);
    return std::nullopt;
  } catch (const Violation& violation) {
    return violation;
  } catch (const std::exception& error) {
    return Violation(std::string("threw: ") + error.what());
  }
}

}  // namespace npuref::properties
