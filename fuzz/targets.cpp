#include "npuref/fuzz/targets.h"

#include "npuref/cases/choices.h"
#include "npuref/properties/fuzz.h"
#include "npuref/properties/property.h"
#include "npuref/runtime/operators.h"

namespace npuref::fuzz {
namespace {

// One for each property, on a tiny case.
std::vector<Seed> operator_seeds(const Operator& op) {
  std::vector<Seed> all = random_seeds(op.name(), static_cast<int>(properties::properties_of(op).size()));
  for (std::size_t i = 0; i < all.size(); ++i) {
    all[i][0] = i;
    all[i][1] = 0;
  }
  return all;
}

Target operator_target(const Operator& op) {
  return {snake_case(op.name()),
          [&op](Input input) {
            if (const auto finding = properties::fuzz_finding(op, input)) throw std::logic_error(*finding);
          },
          [&op](Input input) { return properties::describe_fuzz_input(op, input); },
          [&op] { return operator_seeds(op); }};
}

}  // namespace

std::vector<Target> all_targets() {
  std::vector<Target> targets;
  for (const Operator& op : operators()) targets.push_back(operator_target(op));
  targets.push_back(inference_target());
  targets.push_back(schedule_context_target());
  targets.push_back(c_api_target());
  for (Target& target : parser_targets()) targets.push_back(std::move(target));
  return targets;
}

std::vector<Seed> random_seeds(std::string_view name, int count) {
  std::vector<Seed> seeds(count, Seed(128));
  for (int i = 0; i < count; ++i) {
    cases::Random random(1, name, i);
    for (std::uint8_t& byte : seeds[i]) byte = random.below(256);
  }
  return seeds;
}

}  // namespace npuref::fuzz
