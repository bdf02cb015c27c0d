#include "npuref/properties/shapes/check.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <set>
#include <utility>

#include "npuref/cann/host_process.h"
#include "npuref/core/parallel.h"
#include "npuref/golden/python_golden.h"
#include "npuref/io/text.h"
#include "npuref/properties/shapes/case_text.h"
#include "npuref/properties/shapes/check_operator.h"
#include "npuref/properties/shapes/golden_check.h"

namespace npuref::shape_check {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

constexpr std::size_t kFilesWorthPrecompiling = 4;

struct FileOutcome {
  std::vector<verify::Result> results;
  cann::Paths linked;
  bool registers_nothing = false;
};

std::string name_for(const fs::path& file) {
  try {
    const std::vector<std::string> names = cann::registered_names(cann::read_source(file));
    return names.size() == 1 ? names[0] : file.stem().string();
  } catch (const Error&) {
    return file.stem().string();
  }
}

// A helper that was linked in may register operators of its own; they are checked with their own file.
bool is_registered_by(const cann::Program& program, const cann::Registration& registration) {
  return registration.has_shape_function &&
         std::ranges::count(program.linked, fs::path(registration.file)) == 0;
}

FileOutcome check_file(cann::ProgramBuilder& builder, const cann::Kit& kit, const fs::path& file,
                       const Options& options) {
  FileOutcome outcome;
  Clock::time_point start = Clock::now();
  const auto add = [&](const std::string& name, const std::function<verify::Result()>& check) {
    try {
      outcome.results.push_back(check());
    } catch (const std::exception& error) {
      outcome.results.push_back({.name = name, .error = error.what(), .notes = {file.string()}});
    }
    outcome.results.back().seconds =
        std::chrono::duration<double>(Clock::now() - std::exchange(start, Clock::now())).count();
  };
  try {
    const cann::Program program = builder.build(file);
    outcome.linked = program.linked;
    cann::HostProcess host(program, kit);
    outcome.registers_nothing = true;
    for (const cann::Registration& registration : host.catalog().registrations) {
      if (!is_registered_by(program, registration)) continue;
      outcome.registers_nothing = false;
      if (!is_meant_for(options.replay, registration.name)) continue;
      add(registration.name, [&] { return check_operator(program, host, registration, options); });
    }
  } catch (const std::exception& error) {
    outcome.results.push_back({.name = name_for(file), .error = error.what(), .notes = {file.string()}});
  }
  return outcome;
}

// A file with no shape function is untested, unless it is a helper that another file has used.
std::vector<verify::Result> gather(const cann::Paths& files, std::vector<FileOutcome>& outcomes) {
  std::set<fs::path> linked;
  for (const FileOutcome& outcome : outcomes) linked.insert(outcome.linked.begin(), outcome.linked.end());
  std::vector<verify::Result> results;
  for (std::size_t i = 0; i < files.size(); ++i) {
    std::ranges::move(outcomes[i].results, std::back_inserter(results));
    if (!outcomes[i].registers_nothing || linked.contains(files[i])) continue;
    results.push_back({.name = name_for(files[i]),
                       .notes = {fmt::format("{} registers no shape function", files[i].string())}});
  }
  return results;
}

void require_addressees(const Options& options, const std::vector<verify::Result>& results) {
  std::vector<std::string> texts = options.hints;
  if (!options.replay.empty()) texts.push_back(options.replay);
  for (const std::string& text : texts) {
    const auto takes_it = [&](const verify::Result& result) {
      return is_meant_for(text, result.name) || !result.error.empty();
    };
    if (std::ranges::any_of(results, takes_it) || options.shard.count > 1) continue;
    throw Error(fmt::format("no operator named {} was checked, so {} was not used", operator_named_in(text),
                            io::excerpt(text)));
  }
}

}  // namespace

verify::Report check_shape_functions(const Options& options) {
  Options per_file = options;
  auto [files, unreadable] = cann::find_shape_files(options.paths);
  per_file.golden.one_operator = files.size() == 1;
  if (!options.golden.file.empty()) golden::given_source(options.golden.file);
  if (std::ssize(files) >= options.shard.count) {
    std::int64_t number = 0;
    std::erase_if(files, [&](const fs::path&) { return !options.shard.contains(number++); });
    per_file.shard = {};
  }
  const int threads = num_threads();
  cann::Compiler compiler(threads, files.size() >= kFilesWorthPrecompiling);
  cann::ProgramBuilder builder(compiler, compiler.include_search(options.include_dirs),
                               [&](const std::string& op) { return options.known(op) != nullptr; });

  std::vector<FileOutcome> outcomes(files.size());
  std::atomic<std::size_t> next = 0;
  std::mutex progress;
  std::int64_t done = 0;
  const auto work = [&] {
    for (std::size_t i = next++; i < files.size(); i = next++) {
      outcomes[i] = check_file(builder, compiler.kit(), files[i], per_file);
      const std::scoped_lock lock(progress);
      if (options.progress) options.progress(files[i].filename().string(), ++done, std::ssize(files));
    }
  };
  std::vector<std::future<void>> workers(std::min<std::size_t>(threads, files.size()));
  for (std::future<void>& worker : workers) worker = std::async(std::launch::async, work);
  for (std::future<void>& worker : workers) worker.get();

  verify::Report report{.seed = options.seed, .results = gather(files, outcomes)};
  require_addressees(options, report.results);
  require_golden_used(options.golden, options.shard, report);
  return report;
}

}  // namespace npuref::shape_check
