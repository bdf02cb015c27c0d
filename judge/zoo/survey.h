#pragma once

#include <string>
#include <vector>

#include "npuref/judge/zoo/zoo.h"
#include "npuref/runtime/operators.h"

// Sets the zoo's ports against the generated cases and the judge.
namespace npuref::zoo {

inline constexpr std::int64_t kSuiteCases = 200;

// The calls that `npuref gen` writes, the smallest first, so that most searches for a failure end cheaply.
std::vector<Call> suite_calls(const Operator& op, Soc soc, std::uint64_t seed);

// The faulty ports whose faults can show on the chip.
Specimens faulty_ports(const Operator& op, Soc soc);
Specimens correct_ports(const Operator& op);

// Which of the calls the port fails, up to the first `most`.
std::vector<std::size_t> failed_calls(const Specimen& port, const std::vector<Call>& calls, std::size_t most);

// A line for each of the ports, all correct, that the judge rejects on the call.
std::vector<std::string> false_alarms(std::span<const Specimen> ports, const Call& call);

// The call with its float inputs drawn uniformly from [-2, 2], as TTK draws them unless told otherwise.
Call with_uniform_data(Call call, std::uint64_t seed);

struct NamedCall {
  std::string name;
  Call call;
};

// Production row lengths, with the data that people write by hand: constants, uniform and normal values.
std::vector<NamedCall> plain_calls(const Operator& op, std::uint64_t seed);

}  // namespace npuref::zoo
