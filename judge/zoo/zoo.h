#pragma once

#include <functional>
#include <string>
#include <vector>

#include "npuref/core/call.h"

// Ports of each operator, right and wrong, on which the judge and the generators are themselves tested. They
// are plain scalar float32 code, and share nothing with reference/ or kernels/.
namespace npuref::zoo {

// Kinds of fault that ports of such kernels have shipped.
enum class Kind {
  Correct,
  NarrowAccumulator,  // or any other intermediate
  PartialReduction,
  FloorForCeiling,
  OddCount,
  ShortSequence,
  TailReadAsFull,
  LeakAcrossRows,
  EmptyShard,
  WrongConvention,
  DoubleRounding,
  OtherAlgorithm,
  BitLayout,
  IndexWidth,
  SpecialValues,
};

std::string_view to_string(Kind kind);

struct Specimen {
  std::string name;
  Kind kind;
  std::function<NamedTensors(const Call&)> run;
  Soc only_on = Soc::Any;  // the chip whose cases alone can show the fault
  // A regular expression for the causes that are true of it; empty if npuref knows none.
  std::string_view cause;
};

using Specimens = std::vector<Specimen>;

// None for an operator that the zoo lacks.
Specimens specimens_of(std::string_view op);

}  // namespace npuref::zoo
