#include "npuref/cases/opening.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace npuref::cases {
namespace {

// Beyond this, a case keeps only the size that its conditions ask for.
constexpr std::int64_t kFreeElements = 1 << 14;

// Ordinary data shows a wrong path best: no NaN or overflow hides it.
Domain ordinary_data(const Operator& op, const Envelope& envelope) {
  return Domain::parse(op, "@data=normal").yielding_to(envelope.domain);
}

Domain with_default_attributes(const Operator& op, const Domain& named) {
  std::vector<std::string> defaults;
  for (const AttributeSpec& spec : op.signature.attributes) {
    if (spec.default_value.index() != 0)
      defaults.push_back(spec.name + "=" + npuref::to_string(spec.default_value));
  }
  return named & Domain(op, defaults).yielding_to(named);
}

// Where the port's domain rules the call out, the nearest call that it allows.
std::optional<Drawn> model_call(const Operator& op, const Envelope& envelope, Steering& steering,
                                const std::string& conditions, const Domain& more = {}) {
  const Domain wanted =
      with_default_attributes(op, Domain::parse(op, conditions)) & ordinary_data(op, envelope);
  const Domain yielding = wanted.yielding_to(envelope.domain);
  for (const Domain* goal : {&wanted, &yielding}) {
    if (std::optional<Drawn> found = steering.find(*goal & more))
      return steering.reduced(*std::move(found), *goal & more, kFreeElements);
    if (yielding.conditions().size() == wanted.conditions().size()) break;
  }
  return std::nullopt;
}

std::vector<std::vector<std::string>> default_choices(const Signature& signature) {
  std::vector<std::vector<std::string>> choices;
  for (const InputSpec& input : signature.inputs) {
    if (input.arity == Arity::Optional) choices.push_back({input.name + "=none", input.name + "=given"});
    if (input.dtypes.size() < 2) continue;
    choices.emplace_back();
    for (const DType dtype : input.dtypes)
      choices.back().push_back(fmt::format("{}={}", input.name, to_string(dtype)));
  }
  if (signature.inputs.empty()) return choices;
  const std::string rows = signature.inputs.front().name + "[0]=";
  const std::string width = " " + signature.inputs.front().name + "[-1]=";
  choices.push_back({width + "%64", width + "%16+8", width + "%2+1"});
  choices.push_back(
      {rows + "1", rows + "2..32", rows + "257.." + width + "1..64", rows + "65.." + width + "1024.."});
  return choices;
}

// Builds cases greedily, each with as many uncovered pairs as will go together.
class PairCover {
 public:
  PairCover(const Operator& op, const Envelope& envelope, Steering& steering)
      : steering_(steering), always_(ordinary_data(op, envelope) & Domain::parse(op, "@size=1..")) {
    const Plan& plan = op.cases->plan;
    for (const auto& alternatives : plan.choices.empty() ? default_choices(op.signature) : plan.choices) {
      for (const std::string& text : alternatives) {
        const Domain domain = Domain::parse(op, text);
        if (steering.find(domain & always_)) levels_.push_back({choice_count_, domain});
      }
      ++choice_count_;
    }
    for (std::size_t a = 0; a < levels_.size(); ++a) {
      for (std::size_t b = a + 1; b < levels_.size(); ++b) {
        if (levels_[a].choice != levels_[b].choice) open_.emplace(a, b);
      }
    }
  }

  void complete(Opening& opening) {
    for (const Drawn& drawn : opening.cases) cover(drawn.recipe, opening);
    while (!open_.empty()) {
      // From the end, where the sizes are: the other choices then fill the few costly cases well.
      const auto [a, b] =
          *std::ranges::max_element(open_, {}, [](const Key& key) { return Key(key.second, key.first); });
      if (std::optional<Drawn> drawn = build(a, b)) {
        cover(opening.cases.emplace_back(*std::move(drawn)).recipe, opening);
      } else {
        open_.erase({a, b});
        impossible_.emplace(a, b);
      }
    }
  }

 private:
  struct Level {
    std::size_t choice;
    Domain domain;
  };
  using Key = std::pair<std::size_t, std::size_t>;  // two levels, in order

  void cover(const Recipe& recipe, Opening& opening) {
    std::vector<bool> in;
    in.reserve(levels_.size());
    for (const Level& level : levels_) in.push_back(level.domain.contains(recipe));
    for (std::set<Key>* pairs : {&open_, &impossible_}) {
      std::erase_if(*pairs, [&](const Key& key) {
        if (!in[key.first] || !in[key.second]) return false;
        opening.pairs.push_back({levels_[key.first].domain, levels_[key.second].domain});
        return true;
      });
    }
  }

  // That choice's levels, those that add the most pairs to `chosen` first.
  std::vector<std::size_t> ranked(std::size_t choice, const std::vector<std::size_t>& chosen) const {
    std::set<std::pair<std::int64_t, std::size_t>> by_gain;
    for (std::size_t level = 0; level < levels_.size(); ++level) {
      const auto count_in = [&](const std::set<Key>& pairs) {
        return std::ranges::count_if(
            chosen, [&](std::size_t other) { return pairs.contains(std::minmax(level, other)); });
      };
      if (levels_[level].choice == choice && count_in(impossible_) == 0)
        by_gain.emplace(-count_in(open_), level);
    }
    std::vector<std::size_t> order;
    order.reserve(by_gain.size());
    for (const auto& [gain, level] : by_gain) order.push_back(level);
    return order;
  }

  std::optional<Drawn> build(std::size_t a, std::size_t b) {
    Domain goal = always_ & levels_[a].domain & levels_[b].domain;
    std::optional<Drawn> drawn = steering_.find(goal);
    if (!drawn) return std::nullopt;
    std::vector<std::size_t> chosen = {a, b};
    for (std::size_t choice = 0; choice < choice_count_; ++choice) {
      if (choice == levels_[a].choice || choice == levels_[b].choice) continue;
      for (const std::size_t level : ranked(choice, chosen)) {
        std::optional<Drawn> extended = steering_.steer(*drawn, goal & levels_[level].domain);
        if (!extended) continue;
        drawn = std::move(extended);
        goal = goal & levels_[level].domain;
        chosen.push_back(level);
        break;
      }
    }
    return steering_.reduced(*std::move(drawn), goal, kFreeElements);
  }

  Steering& steering_;
  Domain always_;
  std::size_t choice_count_ = 0;
  std::vector<Level> levels_;  // the alternatives that the envelope allows
  std::set<Key> open_;
  std::set<Key> impossible_;
};

}  // namespace

Opening plan_opening(const Operator& op, const Envelope& envelope, std::uint64_t seed) {
  Random random(seed, op.name() + " opening", 0);
  Steering steering(op, envelope, random);
  steering.into_domain(steering.draw(Size::Tiny));  // refuses an empty domain before the long search
  Opening opening;
  for (const std::string& conditions : op.cases->plan.ordinary) {
    if (std::optional<Drawn> drawn = model_call(op, envelope, steering, conditions))
      opening.cases.push_back(*std::move(drawn));
  }
  PairCover(op, envelope, steering).complete(opening);
  return opening;
}

std::optional<Drawn> planned_case(const Operator& op, const Envelope& envelope, const std::string& conditions,
                                  Random& random) {
  Steering steering(op, envelope, random);
  return model_call(op, envelope, steering, conditions);
}

std::optional<Drawn> large_case(const Operator& op, const Envelope& envelope, Random& random) {
  const std::vector<std::string>& large = op.cases->plan.large;
  return planned_case(op, envelope,
                      large.empty() ? "@size=4000000..16000000" : large[random.below(large.size())], random);
}

std::optional<Drawn> huge_case(const Operator& op, const Envelope& envelope, Random& random) {
  Steering steering(op, envelope, random);
  // Far enough past 2^31 that many rows lie beyond it.
  const Domain past =
      Domain::parse(op, fmt::format("@size={}..{}", (1LL << 31) + (1 << 22), (1LL << 31) + (1 << 27)));
  const std::optional<Drawn> usual = model_call(op, envelope, steering, op.cases->plan.huge, past);
  return usual ? usual : model_call(op, envelope, steering, "", past);
}

}  // namespace npuref::cases
