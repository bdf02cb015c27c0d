#include <fmt/format.h>

#include <algorithm>

#include "npuref/cases/recipe.h"
#include "npuref/cases/shrink.h"
#include "npuref/properties/shapes/mutator.h"
#include "npuref/properties/shapes/search.h"
#include "npuref/reference/reference.h"

namespace npuref::shape_check {
namespace {

constexpr int kShrinkTries = 600;

// What is done to a valid case before the function sees it.
enum class Twist { None, Hide, Break, Spoil, DropOutputs };

// No graph has a node without a required operand, or with a dim below -2.
bool is_fair(const Interface& op, const Call& call) {
  for (std::size_t i = 0; i < op.inputs.size(); ++i) {
    if (call.list(i).empty() && op.inputs[i].presence == Presence::kRequired) return false;
    for (const Tensor& tensor : call.list(i)) {
      if (!is_concrete(tensor.shape()) || tensor.shape().size() > kMaxRank) return false;
    }
  }
  const std::vector<AttributeSpec>& attributes = call.signature().attributes;
  return std::ranges::none_of(
      attributes, [&](const AttributeSpec& spec) { return spec.required && !call.has_attribute(spec.name); });
}

template <class Build>
std::optional<Case> shrunk(const cases::Tape& tape, const Build& build, const Fails& fails) {
  const auto still_fails = [&](cases::Choices& choices) {
    const std::optional<Case> c = build(choices);
    return c && fails(*c);
  };
  const cases::Tape smallest = cases::shrink(tape, still_fails, kShrinkTries);
  cases::Choices choices(smallest);
  return build(choices);
}

class KnownSearch {
 public:
  KnownSearch(Subject& subject, Soc soc, const Budget& budget, Findings& findings)
      : subject_(subject),
        judge_(subject, soc),
        op_(*subject.op().known),
        soc_(soc),
        findings_(findings),
        rules_(all_rules(op_)),
        tiny_cases_(budget.cases / 4) {
    std::erase_if(rules_, [](const Rule& rule) { return rule.at_run_time; });
  }

  // Says whether the case was valid and judged.
  bool run_case(std::uint64_t seed, std::int64_t number) {
    const cases::Envelope envelope = envelope_of(number);
    cases::Choices choices(cases::Random(seed, op_.name(), number));
    const cases::Recipe recipe = cases::draw_recipe(op_, choices, envelope);
    bool valid = false;
    for (const Twist twist : {Twist::None, Twist::Hide, Twist::Break, Twist::Spoil, Twist::DropOutputs}) {
      if ((twist == Twist::DropOutputs && number % 16 != 0) ||
          (twist == Twist::Spoil && number < tiny_cases_))
        continue;
      cases::Choices twisting(cases::Random(seed, "twist", number));
      const std::optional<Case> c = twisted(twisting, recipe.call, twist, number);
      if (!c) continue;
      const bool realize = twist == Twist::None && envelope.size == cases::Size::Tiny;
      const Examination examination =
          judge_.judge(*c, realize ? reference::realize(cases::expand(recipe)) : NamedTensors());
      valid |= twist == Twist::None && examination.valid;
      // The recipe shrinks, and each smaller one gets the same twist.
      const auto rebuild = [&](cases::Choices& smaller) {
        cases::Choices same(twisting.recorded());
        return twisted(same, cases::draw_recipe(op_, smaller, envelope).call, twist, number);
      };
      const auto reduce = [&](const Fails& fails) {
        return shrunk(choices.recorded(), rebuild, fails).value_or(*c);
      };
      for (const Finding& fault : examination.faults) findings_.add_shrunk(*c, fault, reduce);
    }
    return valid;
  }

 private:
  // Cases take each chip in turn, and what lies beyond them all. Most are small enough to realize, the first
  // ones above all, since a fault is shown with the case that it was first seen in.
  cases::Envelope envelope_of(std::int64_t number) const {
    using cases::Size;
    constexpr Size kSizes[] = {Size::Tiny,   Size::Tiny, Size::Large,       Size::Tiny,
                               Size::Medium, Size::Tiny, Size::Unrealizable};
    const std::vector<Soc>& chips = op_.signature.chips;
    const std::size_t turn = number % (chips.size() + 1);
    const Size size = number < tiny_cases_ ? Size::Tiny : kSizes[number % std::size(kSizes)];
    if (soc_ != Soc::Any) return {soc_, size == Size::Unrealizable ? Size::Large : size};
    return {turn < chips.size() && size != Size::Unrealizable ? chips[turn] : Soc::Any, size};
  }

  std::optional<Case> twisted(cases::Choices& choices, const Call& call, Twist twist,
                              std::int64_t number) const {
    if (twist == Twist::Break) {
      const Rule& rule = choices.pick_from(rules_);
      const Call broken = cases::break_rule(choices, call, rule.label);
      return is_fair(subject_.op(), broken) ? std::optional(judge_.to_case(broken)) : std::nullopt;
    }
    Case c = judge_.to_case(call);
    c.logging = number % 8 == 0;
    if (twist == Twist::Hide) return hide_some(subject_.op(), choices, c);
    if (twist == Twist::Spoil) Mutator(subject_.op(), {}, choices).spoil(c);
    if (twist == Twist::DropOutputs) {
      const OutputTypes outputs = npuref::infer(call);
      for (std::size_t i = 0; i < c.output_counts.size(); ++i)
        c.output_counts[i] = outputs[i].produced ? 1 : 0;
    }
    return c;
  }

  Subject& subject_;
  KnownJudge judge_;
  const Operator& op_;
  Soc soc_;
  Findings& findings_;
  std::vector<Rule> rules_;
  std::int64_t tiny_cases_;
};

}  // namespace

void search_known(Subject& subject, Soc soc, const Budget& budget, Findings& findings,
                  verify::Result& result) {
  KnownSearch search(subject, soc, budget, findings);
  for (std::int64_t number = 0; number < budget.cases; ++number) {
    if (subject.effort() >= effort_allowed(budget)) {
      verify::add(result.unjudged, cases_not_found(ceil_div(budget.cases - number, budget.shard.count),
                                                   "not tried, as the function crashes or hangs so often"));
      break;
    }
    if (budget.shard.contains(number) && search.run_case(budget.seed, number)) ++result.cases;
  }
}

}  // namespace npuref::shape_check
