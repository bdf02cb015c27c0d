#include "npuref/properties/shapes/check.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <set>
#include <utility>

#include "npuref/cann/changes.h"
#include "npuref/cann/host_process.h"
#include "npuref/core/parallel.h"
#include "npuref/golden/python_golden.h"
#include "npuref/properties/shapes/check_operator.h"
#include "npuref/properties/shapes/golden_check.h"
#include "npuref/properties/shapes/roster.h"

namespace npuref::shape_check {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

constexpr std::size_t kFilesWorthPrecompiling = 4;

// The revision that --since names, and the means to build it.
struct Past {
  Past(const cann::Paths& files, const Options& options, cann::Compiler& compiler,
       cann::ProgramBuilder& present)
      : revision(fs::canonical(options.paths.at(0)), options.since.revision),
        changes(revision, present),
        builder(compiler, compiler.include_search(options.include_dirs).relocated(revision.relocation()),
                [&](const std::string& op) { return options.known(op) != nullptr; }) {
    const fs::path& top = revision.relocation().original;
    const auto outside =
        std::ranges::find_if(files, [&](const fs::path& file) { return !cann::is_within(file, top); });
    if (outside != files.end())
      throw Error(
          fmt::format("--since takes one repository, but {} is outside {}", outside->string(), top.string()));
  }

  cann::Revision revision;
  cann::Changes changes;
  cann::ProgramBuilder builder;
};

struct FileOutcome {
  std::vector<verify::Result> results;
  cann::Paths linked;
  bool registers_nothing = false;
};

// A helper that was linked in may register operators of its own; they are checked with their own file.
bool is_registered_by(const cann::Program& program, const cann::Registration& registration) {
  return (registration.has_shape_function ||
          (registration.names_missing_function && !program.unresolved.empty())) &&
         std::ranges::count(program.linked, fs::path(registration.file)) == 0;
}

struct FileCheck {
  const Options& options;
  const Roster& roster;
  const cann::Kit& kit;
  cann::ProgramBuilder& builder;
  Past* past;

  bool wants(const std::string& op) const {
    const auto names_it = [&](const std::string& pattern) { return name_matches(pattern, op); };
    return is_meant_for(options.replay, op) &&
           (options.only.empty() || std::ranges::any_of(options.only, names_it));
  }

  // Nothing if the file is new, or did not compile then.
  std::optional<cann::Program> build_earlier(const fs::path& file) const {
    const fs::path earlier = past == nullptr ? fs::path() : past->revision.earlier(file);
    try {
      return earlier.empty() ? std::nullopt : std::optional(past->builder.build(earlier));
    } catch (const cann::BuildError&) {
      return std::nullopt;
    }
  }

  void check_operators(const fs::path& file, FileOutcome& outcome) const {
    Clock::time_point start = Clock::now();
    auto building = std::async(std::launch::async, [&] { return build_earlier(file); });
    const cann::Program program = builder.build(file);
    const std::optional<cann::Program> earlier = building.get();
    outcome.linked = program.linked;
    // A program is named by all that went into it.
    if (earlier && earlier->executable == program.executable && program.failures.empty() &&
        options.replay.empty() && !past->changes.reach_golden(file))
      return;

    cann::HostProcess host(program, kit);
    std::optional<cann::HostProcess> earlier_host;
    std::optional<Running> then;
    if (earlier) then.emplace(*earlier, earlier_host.emplace(*earlier, kit));
    outcome.registers_nothing = !then || std::ranges::any_of(then->callee.catalog().registrations,
                                                             &cann::Registration::has_shape_function);
    for (const cann::Registration& registration : host.catalog().registrations) {
      if (!is_registered_by(program, registration)) continue;
      outcome.registers_nothing = false;
      if (!wants(registration.name)) continue;
      try {
        outcome.results.push_back(
            check_operator({program, host}, then ? &*then : nullptr, registration, options));
      } catch (const std::exception& error) {
        outcome.results.push_back(
            {.name = registration.name, .error = error.what(), .notes = {file.string()}});
      }
      outcome.results.back().seconds =
          std::chrono::duration<double>(Clock::now() - std::exchange(start, Clock::now())).count();
    }
  }

  FileOutcome operator()(const fs::path& file) const {
    FileOutcome outcome;
    try {
      check_operators(file, outcome);
    } catch (const std::exception& error) {
      outcome.results.push_back(
          {.name = roster.name_for(file), .error = error.what(), .notes = {file.string()}});
    }
    return outcome;
  }
};

std::vector<FileOutcome> check_files(const cann::Paths& files, const FileCheck& check) {
  std::vector<FileOutcome> outcomes(files.size());
  std::atomic<std::size_t> next = 0;
  std::mutex progress;
  std::int64_t done = 0;
  const auto work = [&] {
    for (std::size_t i = next++; i < files.size(); i = next++) {
      outcomes[i] = check(files[i]);
      const std::scoped_lock lock(progress);
      if (check.options.progress)
        check.options.progress(files[i].filename().string(), ++done, std::ssize(files));
    }
  };
  std::vector<std::future<void>> workers(std::min<std::size_t>(num_threads(), files.size()));
  for (std::future<void>& worker : workers) worker = std::async(std::launch::async, work);
  for (std::future<void>& worker : workers) worker.get();
  return outcomes;
}

// A file with no shape function is untested, unless it is a helper. If only a share of the files is checked,
// the one that uses a helper may not be among them.
std::vector<verify::Result> gather(const cann::Paths& files, std::vector<FileOutcome> outcomes,
                                   const Roster& roster, bool is_share) {
  std::set<fs::path> linked;
  for (const FileOutcome& outcome : outcomes) linked.insert(outcome.linked.begin(), outcome.linked.end());
  const auto is_helper = [&](const fs::path& file) {
    return linked.contains(file) || (is_share && fs::exists(fs::path(file).replace_extension(".h")));
  };
  std::vector<verify::Result> results;
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (outcomes[i].registers_nothing && !is_helper(files[i])) {
      outcomes[i].results.push_back(
          {.name = roster.name_for(files[i]),
           .notes = {fmt::format("{} registers no shape function", files[i].string())}});
    }
    for (verify::Result& result : outcomes[i].results) {
      result.name = roster.distinct_name(files[i], result.name);
      results.push_back(std::move(result));
    }
  }
  return results;
}

}  // namespace

verify::Report check_shape_functions(const Options& options) {
  auto [files, unreadable] = cann::find_shape_files(options.paths);
  const Roster roster(files);
  roster.require_names_in(options);
  std::erase_if(files, [&](const fs::path& file) {
    const auto held = [&](const std::string& pattern) { return roster.may_hold(file, pattern); };
    return !options.only.empty() && std::ranges::none_of(options.only, held);
  });
  const std::int64_t found = std::ssize(files);
  Options per_file = options;
  per_file.golden.one_operator = files.size() == 1;
  if (!options.golden.file.empty()) golden::given_source(options.golden.file);

  cann::Compiler compiler(num_threads());
  cann::ProgramBuilder builder(compiler, compiler.include_search(options.include_dirs),
                               [&](const std::string& op) { return options.known(op) != nullptr; });
  std::optional<Past> past;
  if (!options.since.revision.empty()) {
    past.emplace(files, options, compiler, builder);
    if (options.replay.empty())
      std::erase_if(files, [&](const fs::path& file) { return !past->changes.may_reach(file); });
    if (!files.empty()) past->revision.complete_copy();
  }
  const bool is_share = std::ssize(files) >= options.shard.count && options.shard.count > 1;
  if (is_share) {
    std::int64_t number = 0;
    std::erase_if(files, [&](const fs::path&) { return !options.shard.contains(number++); });
    per_file.shard = {};
  }
  if (files.size() >= kFilesWorthPrecompiling) compiler.precompile_headers();

  const FileCheck check{per_file, roster, compiler.kit(), builder, past ? &*past : nullptr};
  verify::Report report{.seed = options.seed,
                        .results = gather(files, check_files(files, check), roster, is_share)};
  for (const std::string& folder : unreadable) {
    verify::add(report.unjudged, {.unit = "folder",
                                  .reason = "that could not be read",
                                  .example = folder,
                                  .weight = verify::Unjudged::Weight::Essential});
  }
  if (past && report.results.empty()) {
    verify::add(report.unjudged, {.unit = "shape file",
                                  .reason = "unchanged since " + options.since.revision +
                                            (is_share ? ", or in other shards" : ""),
                                  .count = found,
                                  .weight = verify::Unjudged::Weight::Inherent});
  }
  if (!past || !report.results.empty()) require_golden_used(options.golden, options.shard, report);

  return report;
}

}  // namespace npuref::shape_check
