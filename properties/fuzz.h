#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "npuref/core/operator.h"

// An operator as a fuzz target. The first byte picks a property, and the rest steer the case.
//
//   extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
//     static const npuref::Operator op = my_operator();
//     return npuref::properties::fuzz(op, {data, size});
//   }
namespace npuref::properties {

// Prints the shrunk finding and aborts if the property fails; else returns 0.
int fuzz(const Operator& op, std::span<const std::uint8_t> input);

// That report, without aborting.
std::optional<std::string> fuzz_finding(const Operator& op, std::span<const std::uint8_t> input);

// The case that the input stands for, without running it.
std::string describe_fuzz_input(const Operator& op, std::span<const std::uint8_t> input);

}  // namespace npuref::properties
