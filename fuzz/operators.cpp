// An operator's target: the first byte picks a property, and the rest steer the recipe and that property.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "npuref/fuzz/targets.h"
#include "npuref/properties/check.h"
#include "npuref/properties/property.h"
#include "npuref/report/render.h"
#include "npuref/runtime/operators.h"

namespace npuref::fuzz {
namespace {

using cases::Choices;

// Medium cases are left to `npuref check`: one costs as much as hundreds of tiny ones.
bool is_tiny_case(Input input) {
  if (input.empty()) return false;
  Choices choices(input.subspan(1));
  return properties::draw_size(choices) == cases::Size::Tiny;
}

void run(const Operator& op, const std::vector<cases::Property>& all, Input input) {
  if (!is_tiny_case(input)) return;
  Choices choices(input.subspan(1));
  if (!properties::violation_of(all[input[0] % all.size()], op, Soc::Any, choices)) return;
  throw std::logic_error(report::to_text(properties::check_operator(op, {.replay = choices.recorded()})));
}

std::string describe(const Operator& op, Input input) {
  if (!is_tiny_case(input)) return "skipped";
  Choices choices(input.subspan(1));
  const cases::Recipe recipe = cases::draw_recipe(op, choices, {Soc::Any, properties::draw_size(choices)});
  return fmt::format("{} {}\nthat case: npuref check {} --replay {}", op.name(),
                     fmt::join(to_arguments(recipe.call), " "), op.name(),
                     cases::to_string(choices.recorded()));
}

// One for each property.
std::vector<Seed> seeds(const Operator& op) {
  std::vector<Seed> all = random_seeds(op.name(), static_cast<int>(properties::properties_of(op).size()));
  for (std::size_t i = 0; i < all.size(); ++i) {
    all[i][0] = i;
    all[i][1] = 0;
  }
  return all;
}

}  // namespace

std::vector<Target> operator_targets() {
  std::vector<Target> targets;
  for (const Operator& op : operators()) {
    targets.push_back({snake_case(op.name()),
                       [&op, all = properties::properties_of(op)](Input input) { run(op, all, input); },
                       [&op](Input input) { return describe(op, input); }, [&op] { return seeds(op); }});
  }
  return targets;
}

}  // namespace npuref::fuzz
