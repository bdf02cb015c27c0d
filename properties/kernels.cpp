#include <fmt/format.h>

#include <algorithm>

#include "npuref/cases/laws/runner.h"
#include "npuref/core/parallel.h"
#include "npuref/judge/judge.h"
#include "npuref/kernels/targets.h"
#include "npuref/properties/property.h"

namespace npuref::properties {
namespace {

bool all_identical(const NamedTensors& a, const NamedTensors& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](const NamedTensor& x, const NamedTensor& y) { return identical(x.tensor, y.tensor); });
}

// Our kernels get none of the slack that the judge leaves a device on exact outputs and on exact ties.
void judge_strictly(const cases::Trial& trial, const NamedTensors& outputs, std::string_view target) {
  const verify::Judgement judgement = verify::judge(trial.call, outputs);
  if (!judgement.passed()) throw verify::Failure(fmt::format("on {}, {}", target, judgement.summary()));
  for (const verify::OutputJudgement& output : judgement.outputs) {
    if ((bit_width(output.dtype) <= 8 && output.unspecified > 0) || output.other_ties > 0) {
      throw verify::Failure(fmt::format("on {}, {} of {}'s elements differ from the reference's", target,
                                        output.unspecified + output.other_ties, output.name));
    }
  }
}

void kernels_match_reference(const cases::Trial& trial, cases::Choices& /*choices*/) {
  NamedTensors accepted;
  for (std::size_t index = 0; index < kernels::vector_targets().size(); ++index) {
    const kernels::ScopedTarget target(index);
    NamedTensors outputs = cases::run_kernels(trial.call);
    if (all_identical(outputs, accepted)) continue;
    judge_strictly(trial, outputs, kernels::vector_targets()[index]);
    accepted = std::move(outputs);
  }
}

// Under two poisons, an unwritten byte shows even where the right value looks like one of them.
void kernels_are_repeatable(const cases::Trial& trial, cases::Choices& choices) {
  const kernels::ScopedTarget target(choices.below(kernels::vector_targets().size()));
  const NamedTensors threaded = cases::run_kernels(trial.call, 0xFF);
  const int threads = num_threads();
  if (threads > 1) set_num_threads(1);
  const NamedTensors serial = cases::run_kernels(trial.call, 0x5A);
  if (threads > 1) set_num_threads(threads);
  if (!all_identical(threaded, serial)) {
    throw verify::Failure("the outputs depend on the thread count, or on what their memory held before");
  }
}

}  // namespace

std::vector<cases::Property> kernel_properties() {
  return {{"kernels_match_reference", kernels_match_reference},
          {"kernels_are_repeatable", kernels_are_repeatable}};
}

}  // namespace npuref::properties
