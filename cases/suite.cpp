#include "npuref/cases/suite.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

namespace npuref::cases {
namespace {

constexpr std::int64_t kPickedCases = 256;
constexpr int kCandidates = 32;

}  // namespace

Suite::Suite(const Operator& op, Soc soc, std::uint64_t seed, bool large)
    : op_(&op),
      soc_(soc),
      seed_(seed),
      large_(large),
      edges_(all_edges(op)),
      pair_hits_(edges_.size() * edges_.size()) {}

// Each pair of the recipe's edge classes; a class paired with itself stands for the class alone.
std::vector<std::size_t> Suite::pairs_of(const Recipe& recipe) const {
  std::vector<std::size_t> classes;
  for (const std::string_view name : edges_of(recipe)) {
    classes.push_back(std::find(edges_.begin(), edges_.end(), name) - edges_.begin());
  }
  std::vector<std::size_t> pairs;
  for (std::size_t i = 0; i < classes.size(); ++i) {
    for (std::size_t j = i; j < classes.size(); ++j) pairs.push_back(classes[i] * edges_.size() + classes[j]);
  }
  return pairs;
}

SuiteCase Suite::next() {
  const std::int64_t number = number_++;
  const bool picked = number < kPickedCases;
  Envelope envelope{soc_, number % (picked ? 4 : 16) == 3 ? Size::Medium : Size::Tiny};
  if (large_ && number % 20 == 9) envelope.size = Size::Large;

  Random seeds(seed_, op_->name(), number);
  std::optional<SuiteCase> best;
  double best_score = -1;
  for (int candidate = 0; candidate < (picked ? kCandidates : 1); ++candidate) {
    Choices choices{Random(seeds.next())};
    Recipe recipe = draw_recipe(*op_, choices, envelope);
    double score = 0;
    for (const std::size_t pair : pairs_of(recipe)) {
      const double hits = pair_hits_[pair];
      const bool single = pair % (edges_.size() + 1) == 0;
      score += (single ? 100 : 1) / ((1 + hits) * (1 + hits));
    }
    if (score <= best_score) continue;
    best_score = score;
    best = {number, fmt::format("{}_{:05}", snake_case(op_->name()), number), envelope, choices.recorded(),
            std::move(recipe)};
  }
  for (const std::size_t pair : pairs_of(best->recipe)) ++pair_hits_[pair];
  return *std::move(best);
}

}  // namespace npuref::cases
