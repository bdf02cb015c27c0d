#pragma once

#include <string>

#include "npuref/judge/evidence.h"

namespace npuref::verify {

// The known wrong variants of the operator that reproduce the sampled elements of a failed output, in words;
// empty if none does.
std::string likely_cause(const Call& call, const OutputJudgement& output, const Evidence& evidence);

}  // namespace npuref::verify
