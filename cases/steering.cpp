#include "npuref/cases/steering.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "npuref/cases/condition.h"
#include "npuref/core/error.h"

namespace npuref::cases {
namespace {

constexpr int kMostEdits = 12;  // for one condition
// Where a condition needs two choices to change at once, only another start helps.
constexpr int kStarts = 24;
constexpr std::uint32_t kMostOptions = 64;  // a choice with more is a seed
constexpr double kLargestChoice = 0x1p62;

// Too many, where the count overflows.
double elements_of(const Drawn& drawn) {
  try {
    return static_cast<double>(input_elements(drawn.recipe.call));
  } catch (const Error&) {
    return kLargestChoice;
  }
}

}  // namespace

Drawn draw_freely(const Operator& op, Choices& choices, const Envelope& envelope) {
  Recipe recipe{Call(op)};
  recipe.call.set_soc(envelope.soc);
  // Data first: its choices then keep their place on the tape while the shapes shrink.
  recipe.pattern = static_cast<Pattern>(choices.below(op.cases->patterns));
  recipe.data_seed = choices.below(1 << 24);
  op.cases->draw(choices, envelope, recipe.call);
  for (const auto& condition : envelope.domain.conditions()) condition->impose(recipe);
  return {std::move(recipe), choices.recorded(), choices.bounds()};
}

Steering::Steering(const Operator& op, Envelope envelope, Random& random)
    : op_(op), envelope_(std::move(envelope)), random_(random) {
  envelope_.steered = true;
}

Drawn Steering::draw(Size size) {
  Envelope sized = envelope_;
  sized.size = size;
  Choices choices{Random(random_.next())};
  return draw_freely(op_, choices, sized);
}

Drawn Steering::with_choice(const Drawn& drawn, std::size_t at, std::uint64_t value) const {
  Tape tape = drawn.tape;
  tape[at] = value;
  Choices choices(tape);
  return draw_freely(op_, choices, envelope_);
}

// Every other option of a discrete choice. For a number, the one that a straight line through a probe puts at
// the goal, and its neighbours.
std::vector<std::uint64_t> Steering::options(const Drawn& drawn, std::size_t at, const Condition& condition) {
  std::vector<std::uint64_t> values;
  const std::uint64_t now = drawn.tape[at];
  if (const std::uint32_t bound = drawn.bounds[at]; bound != Choices::kNumber) {
    if (bound > kMostOptions) return values;
    const std::uint32_t first = random_.below(bound);
    for (std::uint32_t i = 0; i < bound; ++i) {
      if ((first + i) % bound != now) values.push_back((first + i) % bound);
    }
    return values;
  }
  const std::optional<double> from = condition.number(drawn.recipe);
  if (!from) return {0, now / 2, now + 1, now + 16, 2 * now + 64};
  for (const std::uint64_t probe : {now + 1, 2 * now + 256, now / 2}) {
    const Drawn probed = with_choice(drawn, at, probe);
    const double moved = static_cast<double>(probed.tape[at]) - static_cast<double>(now);
    const double slope = (condition.number(probed.recipe).value_or(*from) - *from) / moved;
    if (moved == 0 || slope == 0) continue;
    const double aimed =
        static_cast<double>(now) + std::round((condition.aim(*from, random_) - *from) / slope);
    for (const double offset : {0, 1, -1, 2, -2, 3, 4, 8, 16, -16, 32, -32, 64}) {
      values.push_back(static_cast<std::uint64_t>(std::clamp(aimed + offset, 0.0, kLargestChoice)));
    }
    // An earlier condition may tie this number to multiples of its own.
    for (const std::uint64_t unit : {32, 96, 128, 640, 896}) {
      const std::uint64_t next = now % unit + (values.front() / unit + 1) * unit;
      values.push_back(next);
    }
  }
  return values;
}

// One edit that comes closer to the unmet condition and keeps those before it.
bool Steering::improve(Drawn& drawn, const Domain::Conditions& conditions, std::size_t unmet) {
  const Condition& condition = *conditions[unmet];
  std::size_t& first = last_helped_.try_emplace(condition.name(), drawn.tape.size() - 1).first->second;
  double least = condition.distance(drawn.recipe);
  std::optional<Drawn> best;
  std::size_t best_place = 0;
  // Backwards, as dims come last.
  for (std::size_t i = 0; i < drawn.tape.size() && least > 0; ++i) {
    const std::size_t at = (first % drawn.tape.size() + drawn.tape.size() - i) % drawn.tape.size();
    for (const std::uint64_t value : options(drawn, at, condition)) {
      Drawn edited = with_choice(drawn, at, value);
      const double distance = condition.distance(edited.recipe);
      const auto holds = [&](const auto& earlier) { return earlier->distance(edited.recipe) == 0; };
      if (distance >= least || !std::all_of(conditions.begin(), conditions.begin() + unmet, holds)) continue;
      least = distance;
      best = std::move(edited);
      best_place = at;
      if (least == 0) break;
    }
  }
  if (!best) return false;
  first = best_place;
  drawn = *std::move(best);
  return true;
}

std::optional<Drawn> Steering::steer(Drawn drawn, const Domain& goal) {
  const Domain all = envelope_.domain & goal;
  for (std::size_t i = 0; i < all.conditions().size(); ++i) {
    for (int edits = 0; all.conditions()[i]->distance(drawn.recipe) > 0; ++edits) {
      if (edits == kMostEdits || !improve(drawn, all.conditions(), i)) return std::nullopt;
    }
  }
  return drawn;
}

std::optional<Drawn> Steering::find(const Domain& goal, Size size) {
  for (int start = 0; start < kStarts; ++start) {
    if (std::optional<Drawn> found = steer(draw(size), goal)) return found;
  }
  return std::nullopt;
}

Drawn Steering::into_domain(Drawn drawn) {
  if (envelope_.domain.contains(drawn.recipe)) return drawn;
  std::optional<Drawn> found = steer(std::move(drawn), {});
  for (int round = 0; round < 8 && !found; ++round) found = find({});
  if (found) return *std::move(found);

  std::string culprit;
  for (const auto& condition : envelope_.domain.conditions()) {
    if (!Steering(op_, {envelope_.soc}, random_).find(Domain(op_, {condition->text()})) && culprit.empty()) {
      culprit = condition->text();
    }
  }
  const bool on_chip = envelope_.soc != Soc::Any;
  throw Error(fmt::format("{}: no valid case{} meets {}{}", op_.name(),
                          on_chip ? fmt::format(" for {}", to_string(envelope_.soc)) : "",
                          culprit.empty() ? "all of " + envelope_.domain.text() : culprit,
                          on_chip ? "; the soc 'any' lifts the chip's limits" : ""));
}

Drawn Steering::reduced(Drawn drawn, const Domain& goal, std::int64_t most_elements) {
  const Domain all = envelope_.domain & goal;
  while (elements_of(drawn) > static_cast<double>(most_elements)) {
    std::optional<Drawn> best;
    for (std::size_t at = 0; at < drawn.tape.size(); ++at) {
      const std::uint64_t now = drawn.tape[at];
      if (drawn.bounds[at] != Choices::kNumber || now == 0) continue;
      // The second keeps a dim's alignment.
      for (const std::uint64_t value : {now / 2, now - now / 256 * 128, now - 1 - now / 8}) {
        Drawn edited = with_choice(drawn, at, value);
        if (elements_of(edited) < elements_of(best ? *best : drawn) && all.contains(edited.recipe))
          best = std::move(edited);
      }
    }
    if (!best) break;
    drawn = *std::move(best);
  }
  return drawn;
}

}  // namespace npuref::cases
