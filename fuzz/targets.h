#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace npuref::fuzz {

using Input = std::span<const std::uint8_t>;
using Seed = std::vector<std::uint8_t>;

// One fuzz target. CMake makes a program for each operator, and for each folder in corpus/.
struct Target {
  std::string name;
  // Returns if the input is handled or cleanly refused. Any exception that escapes is a finding.
  std::function<void(Input)> run;
  // What the input stands for, for people. It must not do what `run` may crash in.
  std::function<std::string(Input)> describe;
  // What make_corpus writes.
  std::function<std::vector<Seed>()> seeds;
};

std::vector<Target> all_targets();

std::vector<Target> parser_targets();
Target c_api_target();
Target inference_target();
Target schedule_context_target();

// Seeds for a target whose bytes only steer a cases::Choices.
std::vector<Seed> random_seeds(std::string_view name, int count);

}  // namespace npuref::fuzz
