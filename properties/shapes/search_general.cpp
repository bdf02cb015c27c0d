#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "npuref/properties/shapes/general_judge.h"
#include "npuref/properties/shapes/mutator.h"
#include "npuref/properties/shapes/search.h"

namespace npuref::shape_check {
namespace {

constexpr std::size_t kPoolSize = 64;
constexpr std::int64_t kHiddenInTurn =
    24;  // how many of the valid cases that reach new code get every hiding

struct Visit {
  Case c;
  Answer answer;
};

class Search {
 public:
  Search(Subject& subject, const cann::Literals& literals, const Budget& budget, const Examine& examine)
      : subject_(subject),
        op_(subject.op()),
        budget_(budget),
        examine_(examine),
        choices_(cases::Random(budget.seed, op_.name(), budget.shard.index)),
        mutator_(op_, literals, choices_) {}

  // The cases most likely to be valid come first, so that they are the ones that findings show.
  void run(const std::vector<Case>& seeds) {
    const std::int64_t wanted = this->wanted();
    const std::int64_t last_effort = subject_.effort() + effort_allowed(budget_);
    for (const Case& seed : seeds) visit(seed);
    for (const std::size_t rank : {2, 3, 4, 5, 1}) visit(plain_at(rank));
    for (std::int64_t tries = 0; valid_ < wanted && subject_.effort() < last_effort; ++tries) {
      if (tries >= std::max<std::int64_t>(wanted, 1000) * (valid_ < wanted / 10 + 1 ? 20 : 5)) break;
      visit(next_case());
    }
    try_every_combination();
    blame_what_always_fails();
  }

  void summarize(verify::Result& result) const {
    result.cases = valid_;
    if (valid_ > 0 && valid_ < wanted())
      verify::add(result.unjudged, cases_not_found(wanted() - valid_,
                                                   "not found, as the function soundly accepts few inputs"));
    if (valid_ > 0 || idle_) return;
    std::string why = "no ordinary input was accepted with a sound result";
    const auto deepest =
        std::ranges::max_element(frontier_, {}, [](const Visit& v) { return v.answer.trace.depth; });
    if (deepest != frontier_.end() && !deepest->answer.message.empty()) {
      why += fmt::format("; the furthest it got was \"{}\"", deepest->answer.message);
    }
    result.notes.push_back(why + "; give a valid case with --hint");
  }

 private:
  std::int64_t wanted() const { return ceil_div(budget_.cases, budget_.shard.count); }

  Case plain_at(std::size_t rank) const { return plain_case(op_, Shape(rank, rank <= 5 ? 64 : 8)); }

  Case next_case() {
    const bool from_valid = !accepted_.empty() && (frontier_.empty() || !choices_.one_in(4));
    if ((!from_valid && frontier_.empty()) || choices_.one_in(10)) return mutator_.fresh();
    const Visit* parent = &choices_.pick_from(from_valid ? accepted_ : frontier_);
    for (int round = 0; round < 3 && !from_valid; ++round) {  // Favour the refusals that got furthest.
      const Visit& rival = choices_.pick_from(frontier_);
      if (rival.answer.trace.depth > parent->answer.trace.depth) parent = &rival;
    }
    Case c = parent->c;
    if (from_valid && choices_.one_in(8)) {
      mutator_.spoil(c);
      return c;
    }
    for (int steps = choices_.pick({1, 1, 1, 2, 3}); steps > 0; --steps)
      mutator_.mutate(c, parent->answer.trace);
    return c;
  }

  void visit(Case c) {
    const Answer answer = subject_.shapes(c);
    const bool new_path = paths_.insert(answer.trace.path).second;
    c.logging = new_path;
    const bool valid = examine_(c);
    if (!valid) {
      idle_ |= answer.ending == Ending::kAccepted &&
               std::ranges::none_of(answer.outputs, &cann::OutputResult::written);
      if (answer.ending != Ending::kHung && !is_huge(c)) keep_on_frontier({c, answer}, new_path);
      return;
    }
    const bool new_valid_path = valid_paths_.insert(answer.trace.path).second;
    note_valid(c);
    if (new_valid_path || c.vouched || choices_.one_in(16)) keep(accepted_, {c, answer});
    if ((new_valid_path || valid_ <= 5) && hidden_in_turn_++ < kHiddenInTurn) {
      cases::hide_in_turn(hideable(op_, c), [&] { examine_(c); });
    }
    examine_(hide_some(op_, choices_, c));
  }

  void keep(std::vector<Visit>& pool, Visit visit) {
    if (pool.size() < kPoolSize) {
      pool.push_back(std::move(visit));
    } else {
      pool[choices_.below(pool.size())] = std::move(visit);
    }
  }

  // One case for each path. Replacing it now and then lets the search drift along a plateau.
  void keep_on_frontier(Visit visit, bool new_path) {
    const auto same = std::ranges::find(frontier_, visit.answer.trace.path,
                                        [](const Visit& v) { return v.answer.trace.path; });
    if (same != frontier_.end()) {
      if (choices_.one_in(4)) *same = std::move(visit);
    } else if (new_path && frontier_.size() < kPoolSize) {
      frontier_.push_back(std::move(visit));
    } else if (new_path) {
      *std::ranges::min_element(frontier_, {}, [](const Visit& v) { return v.answer.trace.depth; }) =
          std::move(visit);
    }
  }

  void note_valid(const Case& c) {
    ++valid_;
    if (!complete_ && std::ranges::none_of(c.inputs, &std::vector<Operand>::empty)) complete_ = c;
    const Shape first = c.operands().empty() ? Shape() : c.operands()[0]->dims;
    sound_when_roomy_ |= !first.empty() && std::ranges::min(first) > 1;
  }

  void try_every_combination() {
    for (std::size_t i = 0; i < op_.own_combinations && complete_; ++i) {
      Case c = *complete_;
      c.disown();
      set_dtypes(op_, op_.combinations[i], 0, c);
      for (std::size_t k = 0; k < c.operands().size(); ++k)
        c.operands()[k]->format = complete_->operands()[k]->format;
      examine_(c);
    }
  }

  // Whether the function used nothing that the search had to make up.
  bool used_only_defaults(const cann::Trace& trace) const {
    for (std::size_t i = 0; i < 64; ++i) {
      if ((trace.attrs_read >> i & 1) == 0) continue;
      if (i >= op_.attrs.size() || op_.attrs[i].required || !op_.attrs[i].has_default) return false;
    }
    return trace.data_read == 0 && !trace.missed_input && !trace.missed_output;
  }

  // A fault on a concrete case may be the case's. But if the plainest one fails at every rank, it is the
  // function's, unless other cases show that its inputs must differ in shape.
  void blame_what_always_fails() {
    if (sound_when_roomy_ && op_.inputs.size() > 1) return;
    std::optional<Case> example;
    for (std::size_t rank = kHighestRank; rank >= 1; --rank) {
      const Case c = plain_at(rank);
      const Answer answer = subject_.shapes(c);
      const bool faulty = check_shapes_sound(subject_, c, answer).has_value();
      if (!faulty && answer.ending == Ending::kAccepted) return;
      if (faulty && used_only_defaults(answer.trace) && (rank >= 2 || !example)) example = c;
    }
    if (!example) return;
    example->vouched = true;
    examine_(*example);
  }

  Subject& subject_;
  const Interface& op_;
  const Budget& budget_;
  const Examine& examine_;
  cases::Choices choices_;
  Mutator mutator_;

  std::vector<Visit> accepted_;
  std::vector<Visit> frontier_;  // not valid, but each took a path of its own
  std::set<std::uint64_t> paths_;
  std::set<std::uint64_t> valid_paths_;
  std::int64_t valid_ = 0;
  std::int64_t hidden_in_turn_ = 0;

  bool idle_ = false;             // some case was accepted with no output set
  std::optional<Case> complete_;  // valid, with every optional input

  bool sound_when_roomy_ = false;
};

}  // namespace

void search_general(Subject& subject, const cann::Literals& literals, const std::vector<Case>& seeds,
                    const Budget& budget, const Examine& examine, verify::Result& result) {
  Search search(subject, literals, budget, examine);
  search.run(seeds);
  search.summarize(result);
}

}  // namespace npuref::shape_check
