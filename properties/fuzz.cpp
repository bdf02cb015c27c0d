#include "npuref/properties/fuzz.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdlib>

#include "npuref/properties/check.h"
#include "npuref/properties/property.h"
#include "npuref/report/render.h"

namespace npuref::properties {
namespace {

using cases::Choices;

// Medium cases are left to `check`: one costs as much as hundreds of tiny ones.
bool is_tiny_case(std::span<const std::uint8_t> input) {
  if (input.empty()) return false;
  Choices choices(input.subspan(1));
  return draw_size(choices) == cases::Size::Tiny;
}

}  // namespace

std::optional<std::string> fuzz_finding(const Operator& op, std::span<const std::uint8_t> input) {
  if (!is_tiny_case(input)) return std::nullopt;
  const std::vector<cases::Property> all = properties_of(op);
  Choices choices(input.subspan(1));
  if (!violation_of(all[input[0] % all.size()], op, Soc::Any, choices)) return std::nullopt;
  return report::to_text(check_operator(op, {.replay = choices.recorded()}));
}

int fuzz(const Operator& op, std::span<const std::uint8_t> input) {
  if (const std::optional<std::string> finding = fuzz_finding(op, input)) {
    fmt::print(stderr, "{}\n", *finding);
    std::abort();
  }
  return 0;
}

std::string describe_fuzz_input(const Operator& op, std::span<const std::uint8_t> input) {
  if (!is_tiny_case(input)) return "skipped";
  Choices choices(input.subspan(1));
  const cases::Recipe recipe = cases::draw_recipe(op, choices, {Soc::Any, draw_size(choices)});
  return fmt::format("{} {}\nthat case: npuref check {} --replay {}", op.name(),
                     fmt::join(to_arguments(recipe.call), " "), op.name(),
                     cases::to_string(choices.recorded()));
}

}  // namespace npuref::properties
