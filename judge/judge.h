#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "npuref/core/call.h"
#include "npuref/core/float_format.h"

namespace npuref::verify {

enum class ElementVerdict : std::uint8_t {
  Right,
  OtherTie,     // the other neighbour of an exact tie: accepted, with a warning
  Unspecified,  // differs where the operator leaves the value open: accepted, with a warning
  Wrong,
};

struct Mismatch {
  std::int64_t index;
  double expected;
  double actual;
  double bound;  // how far from `expected`, towards `actual`, a correct device may be
};

struct OutputJudgement {
  std::size_t output;  // its position in the signature
  std::string_view name;
  DType dtype;  // as the reference realized it
  Shape shape;
  bool missing = false;
  Rounding rounding = Rounding::NearestEven;
  std::string type_fault;  // a wrong shape or dtype, in which case no value was compared
  std::string bias_fault;  // the tensor as a whole follows another rounding or precision
  std::int64_t wrong = 0;
  std::int64_t open = 0;         // elements for which any value would do
  std::int64_t unspecified = 0;  // those of them that differ from the reference
  std::int64_t other_ties = 0;
  std::vector<Mismatch> worst;  // a few of the wrong elements, the worst first
  bool failed = false;          // any of the faults above; a missing CPU-only output is none
};

struct Judgement {
  std::vector<OutputJudgement> outputs;  // the produced ones
  bool estimated = false;                // the bounds are not derived

  bool passed() const;
  // The faults, on one line.
  std::string summary() const;
};

// Consecutive elements of one output, as they were judged.
struct JudgedChunk {
  const OutputJudgement& output;  // only its name and type are settled
  std::int64_t offset;
  std::span<const double> unrounded;
  std::span<const double> expected;
  std::span<const double> actual;
  std::span<const ElementVerdict> verdicts;
  std::span<const double> bounds;  // none for an exact output
};

// Sees every compared element once, to gather more than the verdict needs. Called from several threads at
// once.
using ChunkObserver = std::function<void(const JudgedChunk&)>;

// Judges `got`, tensors named as outputs (in any spelling that the signature knows), against the reference.
// 8-bit and 4-bit floats may come as uint8. Memory does not grow with the outputs. Throws for an invalid
// call, and reference::NoVerdict if the reference has no answer.
Judgement judge(const Call& call, const NamedTensors& got, const ChunkObserver& observer = {});

}  // namespace npuref::verify
