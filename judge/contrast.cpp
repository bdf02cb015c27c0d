#include "npuref/judge/contrast.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

namespace npuref::verify {
namespace {

using Clause = Contrast::Clause;
using Kind = Trait::Kind;

constexpr std::size_t kMostClauses = 3;
constexpr std::size_t kMostWords = 3;
constexpr std::int64_t kLargestTile = 1024;
// About a hundred clauses are tried, so this names a false one for one fault in a hundred.
constexpr double kChance = 1e-4;

// A test of one trait, which a case without that trait fails.
struct Test {
  std::string text;
  std::function<bool(const Trait&)> accepts;
  bool is_threshold = false;
};

// Each trait's values, case by case; null where a case lacks it.
using Column = std::vector<const Trait*>;
using Columns = std::map<std::pair<Kind, std::string_view>, Column>;

Columns columns_of(std::span<const Traits* const> cases) {
  Columns columns;
  for (std::size_t i = 0; i < cases.size(); ++i) {
    for (const Trait& trait : *cases[i]) {
      columns.try_emplace({trait.kind, trait.name}, cases.size()).first->second[i] = &trait;
    }
  }
  return columns;
}

std::vector<Test> word_tests(const Column& failing, const Column& passing) {
  std::set<std::string> words;
  std::set<std::string> others;
  for (const Trait* trait : failing) words.insert(trait->word);
  for (const Trait* trait : passing) {
    if (trait != nullptr && !words.contains(trait->word)) others.insert(trait->word);
  }
  const Trait& first = *failing.front();
  const auto is_listed = [words](const Trait& trait) { return words.contains(trait.word); };
  if (first.kind == Kind::Flag) {
    return {{fmt::format("the case is {} the edge class \"{}\"", first.word, first.name), is_listed}};
  }
  if (others.size() == 1 && words.size() > 2) {
    return {{fmt::format("{} is not {}", first.name, *others.begin()),
             [others](const Trait& trait) { return !others.contains(trait.word); }}};
  }
  if (words.size() > kMostWords) return {};
  return {{fmt::format("{} is {}", first.name, fmt::join(words, " or ")), is_listed}};
}

std::vector<Test> size_tests(const Column& failing) {
  const std::string& name = failing.front()->name;
  const std::int64_t low = std::ranges::min(failing, {}, &Trait::size)->size;
  const std::int64_t high = std::ranges::max(failing, {}, &Trait::size)->size;
  const auto multiples = [&](std::int64_t tile) {
    return std::ranges::count_if(failing, [&](const Trait* trait) { return trait->size % tile == 0; });
  };
  std::vector<Test> tests;
  if (low == high)
    tests.push_back({fmt::format("{} is {}", name, low), [=](const Trait& t) { return t.size == low; }});
  for (std::int64_t tile = 2; tile <= kLargestTile; tile *= 2) {
    if (multiples(tile) == std::ssize(failing)) {
      tests.push_back({tile == 2 ? name + " is even" : fmt::format("{} is a multiple of {}", name, tile),
                       [=](const Trait& t) { return t.size % tile == 0; }});
    } else if (multiples(tile) == 0) {
      tests.push_back({tile == 2 ? name + " is odd" : fmt::format("{} is not a multiple of {}", name, tile),
                       [=](const Trait& t) { return t.size % tile != 0; }});
      break;
    }
  }
  tests.push_back(
      {fmt::format("{} is at least {}", name, low), [=](const Trait& t) { return t.size >= low; }, true});
  tests.push_back(
      {fmt::format("{} is at most {}", name, high), [=](const Trait& t) { return t.size <= high; }, true});
  return tests;
}

// A clause that every failing case meets, and the passing cases that meet it too.
struct Candidate {
  Clause clause;
  std::vector<bool> admits;
};

std::vector<Candidate> candidates(std::span<const Traits* const> failing,
                                  std::span<const Traits* const> passing) {
  const Columns of_failing = columns_of(failing);
  Columns of_passing = columns_of(passing);
  std::vector<Candidate> found;
  for (const Trait& trait : *failing.front()) {
    const Column& shared = of_failing.at({trait.kind, trait.name});
    if (std::ranges::count(shared, nullptr) > 0) continue;
    const Column& others = of_passing.try_emplace({trait.kind, trait.name}, passing.size()).first->second;
    for (const Test& test : trait.kind == Kind::Size ? size_tests(shared) : word_tests(shared, others)) {
      const auto holds = [kind = trait.kind, name = trait.name,
                          accepts = test.accepts](const Traits& traits) {
        return std::ranges::any_of(
            traits, [&](const Trait& t) { return t.kind == kind && t.name == name && accepts(t); });
      };
      Candidate& candidate =
          found.emplace_back(Clause{test.text, holds, test.is_threshold || trait.kind == Kind::Flag});
      for (const Trait* other : others) candidate.admits.push_back(other != nullptr && test.accepts(*other));
    }
  }
  return found;
}

// That `failing` cases, picked at random among themselves and `before` others, all miss those that a clause
// rules out.
double chance(std::int64_t failing, std::int64_t before, std::int64_t after) {
  double product = 1;
  for (std::int64_t i = 1; i <= failing; ++i)
    product *= static_cast<double>(after + i) / static_cast<double>(before + i);
  return product;
}

std::int64_t admitted(const std::vector<const Candidate*>& chosen, std::size_t passing) {
  std::int64_t count = 0;
  for (std::size_t i = 0; i < passing; ++i) {
    bool by_all = true;
    for (const Candidate* candidate : chosen) by_all = by_all && candidate->admits[i];
    count += by_all ? 1 : 0;
  }
  return count;
}

// The candidate that rules out most of what `chosen` leaves. Of two about as good, the earlier is plainer.
const Candidate* best_addition(const std::vector<Candidate>& all, std::vector<const Candidate*> chosen,
                               std::int64_t failing, std::size_t passing) {
  const std::int64_t before = admitted(chosen, passing);
  const Candidate* best = nullptr;
  double best_chance = kChance * 10;
  chosen.push_back(nullptr);
  for (const Candidate& candidate : all) {
    chosen.back() = &candidate;
    const double its_chance = chance(std::min<std::int64_t>(failing, 40), before, admitted(chosen, passing));
    if (its_chance * 10 >= best_chance) continue;
    best = &candidate;
    best_chance = its_chance;
  }
  return best;
}

}  // namespace

bool Contrast::holds(const Traits& traits) const {
  return std::ranges::all_of(clauses, [&](const Clause& clause) { return clause.holds(traits); });
}

std::string Contrast::text() const {
  if (clauses.empty()) return {};
  std::string text = "only when " + clauses.front().text;
  for (const Clause& clause : std::span(clauses).subspan(1)) text += " and " + clause.text;
  return text + (exceptions == 0 ? "; no such case passes"
                                 : fmt::format("; {} of {} such cases fail", failing, failing + exceptions));
}

Contrast contrast(std::span<const Traits* const> failing, std::span<const Traits* const> passing) {
  Contrast result{.failing = std::ssize(failing), .exceptions = std::ssize(passing)};
  if (failing.empty() || passing.empty()) return result;
  const std::vector<Candidate> all = candidates(failing, passing);
  std::vector<const Candidate*> chosen;
  while (chosen.size() < kMostClauses) {
    const Candidate* next = best_addition(all, chosen, result.failing, passing.size());
    if (next == nullptr) break;
    chosen.push_back(next);
  }
  // An early choice may only have stood in for the later ones, or for a plainer one.
  for (std::size_t left = chosen.size(); left > 0 && chosen.size() > 1; --left) {
    chosen.erase(chosen.begin());
    if (const Candidate* again = best_addition(all, chosen, result.failing, passing.size()))
      chosen.push_back(again);
  }
  std::ranges::sort(chosen);
  for (const Candidate* candidate : chosen) result.clauses.push_back(candidate->clause);
  result.exceptions = admitted(chosen, passing.size());
  return result;
}

}  // namespace npuref::verify
