#include "npuref/fuzz/targets.h"

#include "npuref/cases/choices.h"

namespace npuref::fuzz {

std::vector<Target> all_targets() {
  std::vector<Target> targets = operator_targets();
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
