#include "npuref/cases/suite.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

namespace npuref::cases {
namespace {

constexpr std::int64_t kPickedCases = 256;
constexpr int kCandidates = 32;
constexpr double kLargeElements = 1 << 19;

}  // namespace

Suite::Suite(const Operator& op, Soc soc, std::uint64_t seed, bool large, Domain domain)
    : op_(&op),
      envelope_{.soc = soc, .domain = std::move(domain), .steered = true},
      seed_(seed),
      large_(large),
      opening_(plan_opening(op, envelope_, seed)),
      edges_(all_edges(op)),
      edge_pair_hits_(edges_.size() * edges_.size()) {}

// Each pair of the recipe's edge classes; a class paired with itself stands for the class alone.
std::vector<std::size_t> Suite::edge_pairs_of(const Recipe& recipe) const {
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

Drawn Suite::pick_for_edges(Random& random) {
  const bool choosy = picked_ < kPickedCases;
  const Size size = picked_++ % (choosy ? 4 : 16) == 3 ? Size::Medium : Size::Tiny;
  Steering steering(*op_, envelope_, random);
  // Steering a candidate into a domain costs as much as drawing dozens.
  const int candidates = !choosy ? 1 : envelope_.domain.conditions().empty() ? kCandidates : kCandidates / 8;
  std::optional<Drawn> best;
  double best_score = -1;
  for (int candidate = 0; candidate < candidates; ++candidate) {
    Drawn drawn = steering.draw(size);
    // A domain that widens one dim must not multiply the suite's size.
    const std::int64_t most_elements = 4 * input_elements(drawn.recipe.call) + 4096;
    drawn = steering.reduced(steering.into_domain(std::move(drawn)), {}, most_elements);
    double score = 0;
    for (const std::size_t pair : edge_pairs_of(drawn.recipe)) {
      const double hits = edge_pair_hits_[pair];
      const bool single = pair % (edges_.size() + 1) == 0;
      score += (single ? 100 : 1) / ((1 + hits) * (1 + hits));
    }
    // Of two candidates that add as much, the smaller keeps the suite quick to run and to carry.
    score /= 1 + static_cast<double>(input_elements(drawn.recipe.call)) / kLargeElements;
    if (score <= best_score) continue;
    best_score = score;
    best = std::move(drawn);
  }
  for (const std::size_t pair : edge_pairs_of(best->recipe)) ++edge_pair_hits_[pair];
  return *std::move(best);
}

SuiteCase Suite::numbered(Drawn drawn) {
  const std::int64_t number = number_++;
  return {number, fmt::format("{}_{:05}", snake_case(op_->name()), number), envelope_, std::move(drawn.tape),
          std::move(drawn.recipe)};
}

SuiteCase Suite::next() {
  Random random(seed_, op_->name(), number_);
  if (large_ && number_ % 20 == 9) {
    if (std::optional<Drawn> large = large_case(*op_, envelope_, random)) return numbered(*std::move(large));
  }
  return numbered(opened_ < opening_.cases.size() ? opening_.cases[opened_++] : pick_for_edges(random));
}

std::optional<SuiteCase> Suite::next_huge() {
  Random random(seed_, op_->name() + " huge", 0);
  std::optional<Drawn> huge = huge_case(*op_, envelope_, random);
  return huge ? std::optional(numbered(*std::move(huge))) : std::nullopt;
}

}  // namespace npuref::cases
