#include "npuref/properties/shapes/golden_check.h"

#include <fmt/format.h>

#include <algorithm>

#include "npuref/cann/repository.h"
#include "npuref/core/error.h"
#include "npuref/properties/shapes/general_judge.h"
#include "npuref/properties/shapes/golden_judge.h"
#include "npuref/properties/shapes/seeds.h"

namespace npuref::shape_check {
namespace {

constexpr std::size_t kMostAccepted = 24;

// Several operators may share a file of shape functions. Each one's tests then lie by its definition.
std::filesystem::path home_of(const Interface& op, const cann::Program& program) {
  for (const std::filesystem::path& file : program.definitions) {
    if (same_name(file.stem().string(), op.name() + "_def")) return file;
  }
  return program.file;
}

std::unique_ptr<golden::PythonGolden> load_golden(const Interface& op, const cann::Program& program,
                                                  const GoldenOptions& options) {
  if (options.off || op.outputs.empty()) return nullptr;
  golden::Sources sources =
      options.file.empty() ? golden::find_sources(program.file) : golden::given_source(options.file);
  if (sources.files.empty()) sources = golden::find_sources(home_of(op, program));
  const auto is_definition = [](const std::filesystem::path& file) { return file.extension() == ".cpp"; };
  const bool alone = std::ranges::count_if(program.definitions, is_definition) <= 1;
  sources.any_name = alone && (options.file.empty() || options.one_operator);
  auto loaded = golden::PythonGolden::load(op.name(), sources);
  if (!loaded && !options.file.empty() && sources.any_name) {
    throw Error(fmt::format("{} registers no kernel golden for {}, and has no function named golden or {}",
                            options.file.string(), op.name(), snake_case(op.name())));
  }
  return loaded;
}

}  // namespace

GoldenCheck::GoldenCheck(const Interface& op, const cann::Program& program, const Options& options,
                         std::vector<Case> calls)
    : op_(op),
      program_(program),
      options_(options),
      calls_(std::move(calls)),
      consulting_(!options.replay.empty()) {
  try {
    if (auto golden = load_golden(op, program, options.golden)) {
      const std::filesystem::path home = home_of(op, program);
      if (cann::operator_directory(home) != cann::operator_directory(program.file)) {
        std::ranges::move(read_seeds(op, home).cases, std::back_inserter(calls_));
      }
      precedents_.emplace(op, calls_, program, oracle_.emplace(op, std::move(golden)));
    }
  } catch (const Error& error) {
    load_failure_ = error.what();
  }
}

Examination GoldenCheck::judge(Subject& subject, const Case& c) {
  expected_ = expected_ || !c.expected.empty();
  if (consulting_) return judge_with_golden(subject, c);
  Examination examination = judge_general(subject, c);
  if (oracle_ && examination.valid && !c.vouched && c.hiding() == Hiding::None &&
      accepted_.size() < kMostAccepted && paths_.insert(subject.shapes(c).trace.path).second) {
    accepted_.push_back(c);
    accepted_.back().logging = false;
  }
  return examination;
}

Examination GoldenCheck::judge_with_golden(Subject& subject, const Case& c) {
  Examination examination = judge_general(subject, c);
  // The user's own expectation outranks the golden.
  if (!oracle_ || !c.expected.empty()) return examination;
  consult_golden(subject, *oracle_, *precedents_, c, examination);
  if (!options_.replay.empty()) {
    tally_.compared = examination.answered ? 1 : 0;
    tally_.given_outputs = examination.given_outputs;
    if (suits_golden(c)) tally_.failure = oracle_->realize(c.whole()).failure;
  }
  return examination;
}

void GoldenCheck::search(Subject& subject, const Budget& budget, Findings& findings) {
  if (!oracle_) return;
  std::vector<Case> seeds = calls_;
  seeds.insert(seeds.end(), accepted_.begin(), accepted_.end());
  consulting_ = true;
  tally_ = search_golden(subject, *oracle_, *precedents_, program_.literals, seeds, budget, findings);
  consulting_ = false;
}

std::optional<bool> GoldenCheck::completes(const Case& c) {
  if (!oracle_ || tally_.compared == 0 || oracle_->is_spent() || !suits_golden(c)) return std::nullopt;
  const Realized& realized = oracle_->realize(c);
  return realized.returned() || !realized.lines.empty() ? std::optional(realized.returned()) : std::nullopt;
}

std::string GoldenCheck::why_no_answer() const {
  if (options_.golden.off) return "--no-golden was given";
  if (op_.outputs.empty()) return "the operator has no output";
  if (!load_failure_.empty()) return "the golden did not load: " + load_failure_;
  if (!oracle_) {
    return "no golden was found. Put a function `golden(inputs..., attributes...)` in tests/assets/golden.py "
           "or "
           "name its file with --golden, or give a case with --hint '... @expect=[8,64]'";
  }
  if (!oracle_->missing_modules().empty()) {
    return golden::missing_module_advice(oracle_->missing_modules().begin()->first);
  }
  return fmt::format(
      "the golden at {} answered no call that the function accepts{}; give a small valid one with --hint",
      oracle_->golden().location(), tally_.failure.empty() ? "" : " (" + tally_.failure + ")");
}

void GoldenCheck::report(verify::Result& result) const {
  if (tally_.compared == 0) {
    result.basis = expected_ ? verify::Basis::KnownAnswer : verify::Basis::NoKnownAnswer;
    if (!expected_ || oracle_ || !load_failure_.empty()) {
      result.notes.push_back((expected_ ? "only @expect gave a known answer: " : "no known answer: ") +
                             why_no_answer());
    }
    // A golden that the user named is the point of the run.
    if (!options_.golden.file.empty() && options_.replay.empty() && (oracle_ || !load_failure_.empty())) {
      verify::add(result.unjudged, {.unit = "golden",
                                    .reason = "with no answer",
                                    .example = options_.golden.file.string(),
                                    .weight = verify::Unjudged::Weight::Essential});
    }
    return;
  }
  result.basis = verify::Basis::KnownAnswer;
  if (options_.replay.empty()) result.cases = std::max(result.cases, tally_.compared);
  result.notes.push_back(fmt::format("{} {} compared with the golden at {}", tally_.compared,
                                     tally_.compared == 1 ? "case" : "cases", oracle_->golden().location()));
  for (std::size_t i = 0; i < op_.outputs.size(); ++i) {
    if (tally_.given_outputs.contains(i)) continue;
    verify::add(result.unjudged, {.unit = "output",
                                  .reason = "that the golden does not give",
                                  .example = op_.outputs[i].name,
                                  .weight = verify::Unjudged::Weight::Inherent});
  }
  for (const auto& [module, calls] : oracle_->missing_modules()) {
    result.notes.push_back(
        fmt::format("{} calls got no answer: {}", calls, golden::missing_module_advice(module)));
  }
  if (oracle_->is_spent()) {
    result.notes.push_back(
        fmt::format("the golden was stopped after {} s of CPU time", GoldenOracle::kSeconds));
  } else if (oracle_->calls_out_of_time() > 0) {
    result.notes.push_back(
        fmt::format("{} calls of the golden ran out of time", oracle_->calls_out_of_time()));
  }
}

std::vector<std::string> GoldenCheck::replay_words() const {
  if (options_.golden.off) return {"--no-golden"};
  std::vector<std::string> words;
  if (!options_.golden.file.empty())
    words = {"--golden", std::filesystem::absolute(options_.golden.file).string()};
  // They are part of the evidence that a call is valid.
  for (const std::string& hint : oracle_ ? options_.hints : std::vector<std::string>()) {
    words.insert(words.end(), {"--hint", hint});
  }
  return words;
}

void require_golden_used(const GoldenOptions& options, const cases::Shard& shard,
                         const verify::Report& report) {
  if (options.file.empty() || shard.count > 1) return;
  const std::string file = std::filesystem::absolute(options.file).string();
  const auto mentions_it = [&](const std::string& note) { return note.find(file) != std::string::npos; };
  for (const verify::Result& result : report.results) {
    if (!result.error.empty() || !result.unjudged.empty() || std::ranges::any_of(result.notes, mentions_it))
      return;
  }
  throw Error(
      fmt::format("--golden {} was not used: it has no golden for an operator that was checked, or npuref "
                  "has its own reference for that operator",
                  options.file.string()));
}

}  // namespace npuref::shape_check
