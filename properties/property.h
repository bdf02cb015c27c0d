#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "npuref/cases/recipe.h"

namespace npuref::properties {

// One generated case, as every property gets it.
struct Trial {
  const Operator& op;
  verify::Recipe recipe;
  Call call;              // with data
  NamedTensors realized;  // by the reference
};

// Mostly tiny, now and then large enough to be split between threads.
verify::Size draw_size(verify::Choices& choices);
Trial draw_trial(const Operator& op, Soc soc, verify::Choices& choices);

// What a property throws when it does not hold.
struct Violation : std::runtime_error {
  explicit Violation(const std::string& message, std::optional<Call> call = {}, bool valid_input = true)
      : std::runtime_error(message), call(std::move(call)), valid_input(valid_input) {}

  std::optional<Call> call;  // if it is not the trial's own
  bool valid_input;
};

struct Property {
  std::string_view name;
  void (*check)(const Trial&, verify::Choices&);
};

// The properties that all operators share, then this one's laws.
std::vector<Property> properties_of(const Operator& op);

// Any exception counts as a violation.
std::optional<Violation> violation_of(const Property& property, const Trial& trial, verify::Choices& choices);

std::vector<Property> inference_properties();
std::vector<Property> kernel_properties();

// Laws relate an operator's results to each other, so they would see a fault that both back ends share.
namespace laws {

std::vector<Property> attention_update();
std::vector<Property> attention_worker_combine();
std::vector<Property> dynamic_mx_quant();
std::vector<Property> mhc_pre();
std::vector<Property> nsa_compress();

}  // namespace laws
}  // namespace npuref::properties
