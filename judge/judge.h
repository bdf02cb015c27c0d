#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "npuref/core/call.h"
#include "npuref/judge/elements.h"

namespace npuref::verify {

struct OutputJudgement : ElementCounts {
  std::size_t output;  // its position in the signature
  std::string_view name;
  DType dtype;  // as the reference realized it
  Shape shape;
  bool missing = false;
  Rounding rounding = Rounding::NearestEven;
  std::string type_fault;  // a wrong shape or dtype, in which case no value was compared
  std::string bias_fault;  // the tensor as a whole follows another rounding or precision
  bool failed = false;     // any of the faults above; a missing CPU-only output is none
};

struct Judgement {
  std::vector<OutputJudgement> outputs;  // the produced ones
  bool estimated = false;                // the bounds are not derived

  bool passed() const;
  // The faults, on one line.
  std::string summary() const;
};

// Consecutive elements of one output, as they were judged.
struct JudgedChunk : ElementRun {
  const OutputJudgement& output;  // only its name and type are settled
  std::int64_t wrong;
};

// Sees every compared element once, to gather more than the verdict needs. Called from several threads at
// once.
using ChunkObserver = std::function<void(const JudgedChunk&)>;

// Judges `got`, tensors named as outputs (in any spelling that the signature knows), against the reference.
// 8-bit and 4-bit floats may come as uint8. Memory does not grow with the outputs. Throws for an invalid
// call, and reference::NoVerdict if the reference has no answer.
Judgement judge(const Call& call, const NamedTensors& got, const ChunkObserver& observer = {});

}  // namespace npuref::verify
