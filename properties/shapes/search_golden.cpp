#include "npuref/properties/shapes/search_golden.h"

#include <algorithm>
#include <functional>

#include "npuref/io/text.h"
#include "npuref/properties/shapes/case_text.h"
#include "npuref/properties/shapes/golden_judge.h"
#include "npuref/properties/shapes/small_cases.h"

namespace npuref::shape_check {
namespace {

constexpr std::size_t kMostKept = 200;

constexpr std::size_t kMostGoldenSeeds = 60;
constexpr std::size_t kCasesOfOnePath = 6;
constexpr std::size_t kMostPaths = 96;
constexpr std::int64_t kCallsToStart = 1200;  // spent on finding a first case, however few are wanted
constexpr std::int64_t kMostMissingImports = 30;

struct GoldenVisit {
  Case c;
  cann::Trace trace;
};

// Cases by the path that each took, so that a rare path is continued as often as a common one.
class Pool {
 public:
  explicit Pool(cases::Choices& choices) : choices_(choices) {}

  bool empty() const { return paths_.empty(); }

  void keep(const std::string& path, GoldenVisit visit) {
    auto same = std::ranges::find(paths_, path, &Path::first);
    if (same == paths_.end()) {
      if (paths_.size() == kMostPaths) return;
      same = paths_.insert(paths_.end(), {path, {}});
    }
    std::vector<GoldenVisit>& visits = same->second;
    if (visits.size() < kCasesOfOnePath) {
      visits.push_back(std::move(visit));
    } else if (choices_.one_in(3)) {  // The earliest stay, as they are nearest to the valid calls.
      visits[choices_.between(kCasesOfOnePath / 2, kCasesOfOnePath - 1)] = std::move(visit);
    }
  }

  // Later paths are likelier, as they were harder to reach.
  const GoldenVisit& pick() const {
    const std::uint32_t path = choices_.below(paths_.size());
    const std::uint32_t rival = choices_.one_in(2) ? choices_.below(paths_.size()) : 0;
    return choices_.pick_from(paths_[std::max(path, rival)].second);
  }

 private:
  using Path = std::pair<std::string, std::vector<GoldenVisit>>;

  cases::Choices& choices_;
  std::vector<Path> paths_;
};

// Takes dims away as broadcasting aligns them, which the general shrinker does not know to do.
Case with_fewer_dims(Case c, const Fails& fails) {
  const auto attempt = [&](const auto& edit) {
    Case other = c;
    for (std::size_t k = 0; Operand * operand : other.operands()) {
      if (!operand->constant) edit(k, operand->dims);
      ++k;
    }
    if (other == c) return;
    other.disown();
    if (fails(other)) c = std::move(other);
  };
  for (std::size_t from_back = kMaxRank; from_back > 0; --from_back) {
    attempt([&](std::size_t, Shape& dims) {
      if (dims.size() >= std::max<std::size_t>(from_back, 2))
        dims.erase(dims.end() - static_cast<std::ptrdiff_t>(from_back));
    });
  }
  for (std::size_t chosen = c.operands().size(); chosen-- > 2;) {
    attempt([&](std::size_t k, Shape& dims) {
      if (k == chosen && !dims.empty()) dims = {1};
    });
  }
  return c;
}

class GoldenSearch {
 public:
  GoldenSearch(Subject& subject, GoldenOracle& oracle, const Precedents& precedents,
               const cann::Literals& literals, const Budget& budget, Findings& findings)
      : subject_(subject),
        oracle_(oracle),
        precedents_(precedents),
        findings_(findings),
        wanted_(ceil_div(budget.cases, 2 * budget.shard.count)),
        last_effort_(subject.effort() + effort_allowed(budget)),
        choices_(cases::Random(budget.seed, "golden " + subject.op().name(), budget.shard.index)),
        cases_(subject.op(), literals, precedents, choices_) {}

  GoldenTally run(const std::vector<Case>& seeds) {
    // Every few of a long list, as neighbouring rows are alike.
    const std::size_t step = ceil_div(std::max<std::int64_t>(std::ssize(seeds), 1), kMostGoldenSeeds);
    for (std::size_t i = 0; i < seeds.size() && !is_hopeless(); i += i < kMostGoldenSeeds / 4 ? 1 : step)
      start_from(seeds[i]);
    for (std::size_t i = 0; i < std::min<std::size_t>(seeds.size(), 3) && completed_.empty(); ++i) {
      if (seeds[i].vouched && suits_golden(seeds[i]) && !is_hopeless()) visit(seeds[i]);
    }
    for (std::int64_t tries = 0; tries < 8 * calls_allowed() && !is_done(); ++tries) {
      const Case c = next_case();
      if (suits_golden(c, SmallCases::kMostElements)) visit(c);
    }
    return std::move(tally_);
  }

 private:
  std::int64_t calls_allowed() const {
    return 2 * wanted_ + (tally_.compared < 20 ? kCallsToStart : calls_to_start_);
  }

  bool is_hopeless() const {
    const auto lacks = [](const auto& module) { return module.second >= kMostMissingImports; };
    return oracle_.is_spent() ||
           (tally_.compared == 0 && std::ranges::any_of(oracle_.missing_modules(), lacks));
  }

  bool is_done() const {
    return tally_.compared >= wanted_ || search_calls_ >= calls_allowed() ||
           subject_.effort() >= last_effort_ || is_hopeless();
  }

  void start_from(const Case& seed) {
    for (int attempt = 0; attempt < 6; ++attempt) {
      const Case small = cases_.scaled_down(seed);
      if ((suits_golden(small, SmallCases::kMostElements) && visit(small)) || small == seed) return;
    }
  }

  Case next_case() {
    if (choices_.one_in(completed_.empty() ? 2 : 12)) return cases_.fresh();
    const bool explores = completed_.empty() || choices_.one_in(16);
    const Pool& pool = !explores ? completed_ : !raised_.empty() && !choices_.one_in(3) ? raised_ : refused_;
    if (pool.empty()) return cases_.fresh();
    const GoldenVisit& parent = pool.pick();
    return cases_.changed(parent.c, parent.trace);
  }

  // Says whether the function accepted the case and the golden completed it.
  bool visit(const Case& c, bool remade = false) {
    if (!seen_.insert(to_replay_text(subject_.op(), c)).second) return false;
    const Answer answer = subject_.shapes(c);
    if (answer.ending == Ending::kHung || has_vast_output(answer)) return false;
    const std::string path = std::to_string(answer.trace.path);
    const bool refused = answer.ending == Ending::kRefused;
    if (refused) {
      refused_.keep(path, {c, answer.trace});
      // The golden is asked about a few of each kind of refusal.
      if (++refusals_[path] > 4) return false;
    }
    const bool fair = precedents_.is_fair(subject_, c);
    if (!fair && (refused || !completed_.empty() || !choices_.one_in(4))) return false;

    const std::int64_t calls_before = oracle_.calls();
    const Realized& realized = oracle_.realize(c);
    search_calls_ += oracle_.calls() - calls_before;
    if (realized.remade) return !remade && visit(*realized.remade, true);
    if (!realized.returned()) {
      if (!refused) note_failure(realized, {c, answer.trace});
      return false;
    }
    Examination examination;
    consult_golden(subject_, oracle_, precedents_, c, examination);
    for (const Finding& fault : examination.faults)
      findings_.add_shrunk(c, fault, std::bind_front(with_fewer_dims, c));
    if (examination.answered && tally_.answered.size() < kMostKept) tally_.answered.push_back(c);
    tally_.given_outputs.merge(examination.given_outputs);
    if (examination.answered && ++tally_.compared == 20) calls_to_start_ = search_calls_;
    if (refused) return false;
    const auto is_empty = [](const Operand* operand) { return std::ranges::count(operand->dims, 0) > 0; };
    if (std::ranges::any_of(c.operands(), is_empty)) return true;
    (fair ? completed_ : raised_)
        .keep(path + (precedents_.has_known_form(c) ? " known" : ""), {c, answer.trace});
    return fair;
  }

  void note_failure(const Realized& realized, GoldenVisit visit) {
    const std::string place = realized.lines.empty() ? "" : realized.lines.back();
    raised_.keep(place + realized.failure.substr(0, realized.failure.find_first_of("0123456789([")),
                 std::move(visit));
    const std::int64_t line =
        realized.lines.empty()
            ? 0
            : io::parse_number<std::int64_t>(realized.lines[0].substr(realized.lines[0].rfind(':') + 1))
                  .value_or(0);
    if (line <= furthest_line_) return;
    furthest_line_ = line;
    tally_.failure = place.empty() ? realized.failure : place + ": " + realized.failure;
  }

  Subject& subject_;
  GoldenOracle& oracle_;
  const Precedents& precedents_;
  Findings& findings_;
  std::int64_t wanted_;
  std::int64_t last_effort_;
  cases::Choices choices_;
  SmallCases cases_;

  Pool completed_{choices_};
  Pool raised_{choices_};
  Pool refused_{choices_};
  std::set<std::string> seen_;
  std::map<std::string, int> refusals_;
  std::int64_t search_calls_ = 0;  // those of shrinking do not count
  std::int64_t calls_to_start_ = 0;
  std::int64_t furthest_line_ = -1;
  GoldenTally tally_;
};

}  // namespace

GoldenTally search_golden(Subject& subject, GoldenOracle& oracle, const Precedents& precedents,
                          const cann::Literals& literals, const std::vector<Case>& seeds,
                          const Budget& budget, Findings& findings) {
  return GoldenSearch(subject, oracle, precedents, literals, budget, findings).run(seeds);
}

}  // namespace npuref::shape_check
