#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "npuref/judge/evidence.h"

namespace npuref::verify {

// The unlike errors that a variant must reproduce to be named. Any few can agree by chance, as on data that
// is all ones. One that the port follows only in places needs more.
inline constexpr int kConvincing = 4;
inline constexpr int kConvincingInPlaces = 8;
// Evidence that more variants than this fit equally well says nothing about which it is.
inline constexpr std::size_t kMostCauses = 2;

// An output whose values were compared, right or wrong.
struct Witness {
  const OutputJudgement* output;
  const Evidence* evidence;
};

struct Suspicions {
  std::vector<std::vector<Match>> matches;  // for each witness, the variants that reproduce its wrong samples
  std::vector<std::string> too_wide;        // variants that would spoil elements that are right
};

// Tries every known wrong variant if an element is wrong; or just `suspects`, and those in any case.
Suspicions match_causes(const Call& call, std::span<const Witness> witnesses,
                        const std::optional<std::vector<std::string>>& suspects);

// Those that one case alone bears out, in words; empty if there are none or too many.
std::string likely_cause(const std::vector<Match>& matches);

}  // namespace npuref::verify
