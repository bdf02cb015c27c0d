#include "npuref/judge/faults.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <sstream>

#include "npuref/judge/causes.h"

namespace npuref::verify {
namespace {

constexpr std::size_t kKindWords = 12;
// Fewer cases than this differ from the rest in some way by chance.
constexpr std::size_t kEnoughCases = 3;

// One wrong output of one case.
struct Sighting {
  std::size_t result;
  const OutputSymptoms* output;
};
using Sightings = std::vector<Sighting>;

// A port that narrows to its input's type has one fault, whichever of the two 16-bit types that is.
std::string family_of(std::string cause) {
  if (const std::size_t at = cause.find("bfloat16"); at != std::string::npos) cause.erase(at, 1);
  return cause;
}

const Match* match_in(const Sighting& sighting, const std::string& family) {
  const std::vector<Match>& matches = sighting.output->matches;
  const auto found =
      std::ranges::find_if(matches, [&](const Match& m) { return family_of(m.cause) == family; });
  return found == matches.end() ? nullptr : &*found;
}

std::set<std::size_t> cases_of(const Sightings& sightings) {
  std::set<std::size_t> cases;
  for (const Sighting& sighting : sightings) cases.insert(sighting.result);
  return cases;
}

std::set<std::string> outputs_of(const Sightings& sightings) {
  std::set<std::string> names;
  for (const Sighting& sighting : sightings) names.insert(sighting.output->name);
  return names;
}

template <class T>
std::size_t shared_count(const std::set<T>& a, const std::set<T>& b) {
  return std::ranges::count_if(a, [&](const T& member) { return b.contains(member); });
}

// How well a family of causes fits some sightings.
struct Fit {
  std::set<std::size_t> cases;
  std::size_t everywhere = 0;
  std::size_t sightings = 0;
  int evidence = 0;

  auto rank() const { return std::tuple(cases.size(), sightings, everywhere); }
  bool is_convincing() const { return evidence >= (everywhere > 0 ? kConvincing : kConvincingInPlaces); }
};

std::map<std::string, Fit> convincing_fits(const Sightings& sightings) {
  std::map<std::string, Fit> fits;
  for (const Sighting& sighting : sightings) {
    std::set<std::string> counted;
    for (const Match& match : sighting.output->matches) {
      if (!counted.insert(family_of(match.cause)).second) continue;
      Fit& fit = fits[family_of(match.cause)];
      fit.cases.insert(sighting.result);
      ++fit.sightings;
      fit.everywhere += match.in_places ? 0 : 1;
      fit.evidence += match.evidence;
    }
  }
  std::erase_if(fits, [](const auto& entry) { return !entry.second.is_convincing(); });
  return fits;
}

auto best_of(const std::map<std::string, Fit>& fits) {
  return std::ranges::max_element(fits, {}, [](const auto& entry) { return entry.second.rank(); });
}

struct Cluster {
  Sightings sightings;
  bool has_cause = false;
  Look look = Look::Nothing;

  bool is_marked() const { return has_cause || look != Look::Nothing; }
};

// The cases of one operator.
class Sorter {
 public:
  Sorter(std::span<const Result> results, const std::string& op) : results_(results) {
    for (std::size_t i = 0; i < results.size(); ++i) {
      const Result& result = results[i];
      if (result.symptoms == nullptr || result.symptoms->op != op) continue;
      if (result.verdict() == Verdict::Pass && result.symptoms->has_values)
        passing_.push_back(&result.symptoms->traits);
      std::set<std::string> properties;
      for (const Finding& finding : result.findings) {
        if (finding.severity == Severity::Error && properties.insert(finding.property).second)
          by_kind_[kind_of(finding)].insert(i);
      }
    }
  }

  void add_faults(std::vector<Fault>& faults) const {
    for (auto [kind, cases] : by_kind_) {
      if (kind == kWrongValues) {
        for (const Cluster& cluster : merged(clusters_of(cases))) faults.push_back(described(cluster));
        // What is left fails only by a TTK criterion.
        std::erase_if(cases, [&](std::size_t i) { return !symptoms(i).wrong.empty(); });
        if (cases.empty()) continue;
      }
      Fault& fault = faults.emplace_back(kind, std::vector(cases.begin(), cases.end()), contrast_of(cases));
      std::ranges::stable_sort(fault.cases, {}, [&](std::size_t i) { return symptoms(i).size; });
    }
  }

 private:
  const Symptoms& symptoms(std::size_t result) const { return *results_[result].symptoms; }

  std::vector<const Traits*> traits_in(const std::set<std::size_t>& cases) const {
    std::vector<const Traits*> failing;
    failing.reserve(cases.size());
    for (const std::size_t i : cases) failing.push_back(&symptoms(i).traits);
    return failing;
  }

  Contrast contrast_of(const std::set<std::size_t>& cases) const {
    return contrast(traits_in(cases), passing_);
  }

  // Cuts finely: by cause, and what no cause explains by look and output. The most telling come first.
  std::vector<Cluster> clusters_of(const std::set<std::size_t>& cases) const {
    Sightings rest;
    for (const std::size_t i : cases) {
      for (const OutputSymptoms& output : symptoms(i).wrong) rest.push_back({i, &output});
    }
    std::vector<Cluster> clusters;
    for (auto fits = convincing_fits(rest); !fits.empty(); fits = convincing_fits(rest)) {
      const std::string& family = best_of(fits)->first;
      const auto explained = std::ranges::stable_partition(
          rest, [&](const Sighting& s) { return match_in(s, family) == nullptr; });
      clusters.push_back({{explained.begin(), explained.end()}, true});
      rest.erase(explained.begin(), explained.end());
    }
    std::map<std::pair<Look, std::string>, Sightings> unexplained;
    for (const Sighting& sighting : rest)
      unexplained[{sighting.output->look, sighting.output->name}].push_back(sighting);
    for (const auto& [key, sightings] : unexplained) clusters.push_back({sightings, false, key.first});
    std::ranges::stable_sort(clusters, std::greater(), [](const Cluster& cluster) {
      return std::pair(cluster.is_marked(), cluster.sightings.size());
    });
    return clusters;
  }

  // Whether some condition picks out these cases from all the others, failing or not. The kind of data may
  // be no part of it: that decides how one and the same fault looks.
  bool stands_alone(const std::set<std::size_t>& cases) const {
    std::vector<const Traits*> others = passing_;
    for (const std::size_t i : by_kind_.at(std::string(kWrongValues))) {
      if (!cases.contains(i)) others.push_back(&symptoms(i).traits);
    }
    const Contrast own = contrast(traits_in(cases), others);
    return !own.clauses.empty() && own.exceptions <= own.failing &&
           own.text().find(kKindOfData) == std::string::npos;
  }

  // Whether each of the two has a far sharper condition than both together have.
  bool differ_in_condition(const std::set<std::size_t>& a, const std::set<std::size_t>& b) const {
    const Contrast of_a = contrast_of(a);
    const Contrast of_b = contrast_of(b);
    const auto is_sharp = [](const Contrast& own) {
      return !own.clauses.empty() && own.exceptions * 4 <= own.failing;
    };
    if (!is_sharp(of_a) && !is_sharp(of_b)) return false;
    std::set<std::size_t> both = a;
    both.insert(b.begin(), b.end());
    const std::int64_t exceptions = contrast_of(both).exceptions;
    if (is_sharp(of_a) && is_sharp(of_b))
      return exceptions > 2 * (of_a.exceptions + of_b.exceptions + std::int64_t{kEnoughCases});
    // The other may need rare data, and so have no sharp condition.
    const Contrast& sharp = is_sharp(of_a) ? of_a : of_b;
    const std::set<std::size_t>& other = is_sharp(of_a) ? b : a;
    const auto outside =
        std::ranges::count_if(other, [&](std::size_t i) { return !sharp.holds(symptoms(i).traits); });
    return exceptions >= sharp.failing && outside >= 2 * std::int64_t{kEnoughCases} &&
           stands_alone(is_sharp(of_a) ? a : b);
  }

  // Whether one cause fits most of the cluster, right elements included.
  static bool is_explained(const Cluster& cluster) {
    const std::map<std::string, Fit> fits = convincing_fits(cluster.sightings);
    return cluster.has_cause && best_of(fits)->second.everywhere * 2 >= cluster.sightings.size();
  }

  bool are_distinct(const Cluster& group, const Cluster& later) const {
    const std::set<std::size_t> a = cases_of(group.sightings);
    const std::set<std::size_t> b = cases_of(later.sightings);
    if (std::min(a.size(), b.size()) < kEnoughCases) return false;
    const bool same_outputs = shared_count(outputs_of(group.sightings), outputs_of(later.sightings)) > 0;
    const bool both_explained = is_explained(group) && is_explained(later);
    // A fault early in a formula spoils several outputs at once, each in its own way.
    if (shared_count(a, b) * 2 > std::min(a.size(), b.size())) return !same_outputs && both_explained;
    if (!same_outputs || both_explained) return true;
    const bool both_marked = group.is_marked() && later.is_marked() &&
                             (group.has_cause || later.has_cause || group.look != later.look);
    return (both_marked && stands_alone(a) && stands_alone(b)) || differ_in_condition(a, b);
  }

  // Small and plain cases often lack the mark of their fault, but they still meet its condition.
  void claim_unmarked(Cluster& group, Cluster& unmarked) const {
    const Contrast condition = contrast_of(cases_of(group.sightings));
    if (condition.clauses.empty()) return;
    const std::set<std::string> outputs = outputs_of(group.sightings);
    std::erase_if(unmarked.sightings, [&](const Sighting& sighting) {
      if (!outputs.contains(sighting.output->name) || !condition.holds(symptoms(sighting.result).traits))
        return false;
      group.sightings.push_back(sighting);
      return true;
    });
  }

  // Until no two merge, as a group that has grown may no longer differ from another.
  std::vector<Cluster> merged(std::vector<Cluster> clusters) const {
    std::vector<Cluster> groups;
    for (Cluster& cluster : clusters) {
      if (!cluster.is_marked()) {
        for (Cluster& group : groups) claim_unmarked(group, cluster);
        if (cluster.sightings.empty()) continue;
      }
      const auto home =
          std::ranges::find_if(groups, [&](const Cluster& group) { return !are_distinct(group, cluster); });
      if (home == groups.end()) {
        groups.push_back(std::move(cluster));
      } else {
        home->sightings.insert(home->sightings.end(), cluster.sightings.begin(), cluster.sightings.end());
      }
    }
    return groups.size() == clusters.size() ? groups : merged(std::move(groups));
  }

  Fault described(const Cluster& cluster) const {
    Sightings sightings = cluster.sightings;
    const std::set<std::size_t> cases = cases_of(sightings);
    const std::set<std::string> outputs = outputs_of(sightings);
    Fault fault{std::string(kWrongValues), {}, contrast_of(cases), {outputs.begin(), outputs.end()}};
    for (const Look look : {Look::Constant, Look::Offset, Look::Ratio}) {
      const auto count =
          std::ranges::count(sightings, look, [](const Sighting& s) { return s.output->look; });
      // Only long rows may show a ratio, while any fault gives NaN or 0 now and then.
      const std::int64_t enough = look == Look::Constant ? ceil_div(std::ssize(cases), 3) : 2;
      if (count >= std::min(enough, std::ssize(cases))) fault.look = look;
    }

    std::map<std::string, Fit> fits = convincing_fits(sightings);
    const auto tried = std::ranges::count_if(cases, [&](std::size_t i) { return symptoms(i).causes_tried; });
    std::erase_if(fits, [&](const auto& entry) { return std::ssize(entry.second.cases) * 5 < tried * 4; });
    const auto best = best_of(fits);
    const auto merit = [&](const Sighting& sighting) {
      const Match* match = best == fits.end() ? nullptr : match_in(sighting, best->first);
      return std::tuple(match == nullptr ? -1 : std::min(match->evidence, kConvincingInPlaces),
                        sighting.output->look == fault.look, -symptoms(sighting.result).size);
    };
    std::ranges::stable_sort(sightings, std::greater(), merit);
    for (std::set<std::size_t> listed; const Sighting& sighting : sightings) {
      if (listed.insert(sighting.result).second) fault.cases.push_back(sighting.result);
    }
    if (best == fits.end()) return fault;
    for (const Match& match : sightings.front().output->matches) {
      const auto fit = fits.find(family_of(match.cause));
      if (fit != fits.end() && fit->second.rank() == best->second.rank()) fault.causes.push_back(match.cause);
    }
    if (fault.causes.size() > kMostCauses) fault.causes.clear();
    fault.in_places = best->second.everywhere * 2 < best->second.sightings;
    return fault;
  }

  std::span<const Result> results_;
  std::vector<const Traits*> passing_;
  std::map<std::string, std::set<std::size_t>> by_kind_;
};

}  // namespace

std::string kind_of(const Finding& finding) {
  const std::string& property = finding.property;
  if (property == kWrongValues || property == "bias" || property.starts_with("ttk_"))
    return std::string(kWrongValues);
  if (property != "crash") return property;
  std::string kind = property;
  std::istringstream words(finding.message);
  std::size_t count = 0;
  for (std::string word; count < kKindWords && words >> word;) {
    if (word.find_first_of("0123456789/") != std::string::npos) continue;
    kind += " " + word;
    ++count;
  }
  return kind;
}

std::vector<Fault> group_by_fault(std::span<const Result> results) {
  std::set<std::string> ops;
  for (const Result& result : results) {
    if (result.symptoms != nullptr && result.verdict() == Verdict::Fail) ops.insert(result.symptoms->op);
  }
  std::vector<Fault> faults;
  for (const std::string& op : ops) Sorter(results, op).add_faults(faults);
  std::ranges::stable_sort(faults, std::greater(), [](const Fault& fault) { return fault.cases.size(); });
  return faults;
}

std::string cause_text(std::span<const std::string> causes, bool in_places) {
  if (causes.empty()) return {};
  return fmt::format("{}{}", in_places ? "in places, " : "", fmt::join(causes, "; or "));
}

}  // namespace npuref::verify
