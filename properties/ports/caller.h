#pragma once

#include <optional>
#include <string>
#include <vector>

#include "npuref/cases/recipe.h"
#include "npuref/judge/compare.h"
#include "npuref/properties/ports/staging.h"

namespace npuref::port {

// One call of a port, small enough to remember for the whole check.
struct Step {
  cases::Recipe recipe;
  bool has_data = false;  // as one from a file has, whose pattern and seed then mean nothing
  Manner manner = Manner::Plain;
  std::string only;  // the one input that the manner applies to, if not all

  Call call() const { return has_data ? recipe.call : cases::expand(recipe); }
  std::int64_t size() const { return input_elements(recipe.call); }
  // The same for equal calls, which many tapes can build.
  std::string identity() const;
  // A plain call of the same shapes and attributes; `turn` picks its data.
  Step with_other_data(std::uint32_t turn) const;
  bool has_shapes_of(const Step& other) const;
};

// What became of one call.
struct Outcome {
  Step step;
  verify::Result result;      // with no case counted if it was skipped
  std::size_t position = 0;   // in the caller's history
  std::vector<Step> earlier;  // calls without which it might not have failed

  bool failed() const { return result.verdict() == verify::Verdict::Fail; }
  bool passed() const { return result.verdict() == verify::Verdict::Pass; }
  // Its first error of that verify::kind_of(), or null.
  const verify::Finding* error_of(std::string_view kind) const;
};

// An outcome with the data behind it.
struct Answer {
  Outcome outcome;
  Call call;
  NamedTensors outputs;
};

using Suspects = std::optional<std::vector<std::string>>;
inline const Suspects kNoSuspects = std::vector<std::string>{};

// Calls a port, judges what it does, and remembers the order of the calls.
class Caller {
 public:
  Caller(const properties::Callee& callee, verify::Criterion criterion)
      : callee_(callee), criterion_(criterion) {}

  const properties::Callee& callee() const { return callee_; }
  const std::vector<Step>& history() const { return history_; }

  // Both throw PortUnavailable if the port cannot be run.
  Answer call(const Step& step, const Suspects& suspects = kNoSuspects);
  // The call of `right` once more. Nothing if the manner makes no difference to it.
  std::optional<Answer> repeat(const Answer& right, Manner manner, const std::string& only = {});

  // Ends the port's process, if it has one of its own.
  void stop();
  // The first time that this went wrong.
  const std::optional<verify::Finding>& bad_exit() const { return bad_exit_; }

 private:
  Answer run(const Step& step, Call call, std::optional<Staged> staged, const NamedTensors* right,
             const Suspects& suspects);

  const properties::Callee& callee_;
  verify::Criterion criterion_;
  std::vector<Step> history_;
  std::vector<std::vector<properties::View>> last_inputs_;
  std::optional<verify::Finding> bad_exit_;
};

bool identical(const NamedTensors& a, const NamedTensors& b);

}  // namespace npuref::port
