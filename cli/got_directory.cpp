#include "npuref/cli/got_directory.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "npuref/io/tensor_file.h"
#include "npuref/io/text.h"

namespace npuref::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kSkip = ".skip";
constexpr std::string_view kAnswers[] = {".safetensors", ".pt", ".npz", kSkip};
constexpr std::string_view kSingleTensors[] = {".bin", ".npy"};

bool has_extension(const fs::path& file, std::span<const std::string_view> extensions) {
  return std::ranges::any_of(extensions, std::bind_front(same_name, file.extension().string()));
}

verify::DumpOrigin origin_of(const ttk::Dump& dump) {
  switch (dump.inputs) {
    case ttk::Dump::Inputs::TheCases: return {};
    case ttk::Dump::Inputs::TtksOwn:
      return {.notes = {"judged on the dumped inputs, which are not the case's"}};
    default:
      return {.cause_of_gross_faults =
                  "TTK drew its own inputs, and the dump lacks them; run TTK with --dump in,out, or give it "
                  "these cases with --manual-data-dirs"};
  }
}

}  // namespace

void judge_file(const std::string& name, const Call& call, const fs::path& got,
                const verify::DumpOrigin& origin, const verify::CompareOptions& options,
                verify::Report& report) {
  if (got.extension() != kSkip) {
    return report.results.push_back(
        verify::compare_dump(name, call, io::read_output_bundle(got, call.signature()), origin, options));
  }
  const io::Bytes text = io::map_file(got);
  const std::string_view reason = io::trim(text.text());
  verify::add(report.unjudged, {.unit = "case",
                                .reason = "skipped by the port",
                                .example = reason.empty() ? name : name + ": " + io::excerpt(reason)});
}

GotDirectory::GotDirectory(fs::path directory) : directory_(std::move(directory)), dumps_(directory_) {}

void GotDirectory::judge(const fs::path& case_path, const io::CaseFile& file, verify::CompareOptions options,
                         verify::Report& report) {
  const std::string name = case_path.stem();
  std::vector<fs::path> answers;
  for (const std::string_view extension : kAnswers) {
    const fs::path path = directory_ / (extension == kAnswers[0] ? case_path.filename().string()
                                                                 : name + std::string(extension));
    if (fs::exists(path) && !fs::equivalent(path, case_path)) answers.push_back(path);
  }
  if (answers.size() > 1) {
    throw Error(fmt::format("both {} and {} answer this case; remove the stale one", answers[0].string(),
                            answers[1].string()));
  }
  if (!answers.empty()) return judge_file(name, file.call, answers[0], {}, options, report);

  const std::vector<ttk::Dump> dumps = dumps_.read(name, file);
  for (const ttk::Dump& dump : dumps) {
    options.stored = dump.inputs == ttk::Dump::Inputs::TtksOwn ? NamedTensors{} : file.expected;
    report.results.push_back(verify::compare_dump(dumps.size() == 1 ? name : name + "_" + dump.mode,
                                                  dump.call, dump.outputs, origin_of(dump), options));
  }
  if (!dumps.empty()) return;
  if (dumps_.has_only_failures()) {
    return verify::add(report.unjudged,
                       {.unit = "case", .reason = "left out by TTK's --dump-on-fail", .example = name});
  }
  // A port that crashes leaves no file, so silence is no skip.
  report.results.push_back(verify::compare(name, file.call, {}, options));
  report.results.back().notes.push_back(fmt::format("{} has no {}; a port skips a case by writing {}{}",
                                                    directory_.string(), case_path.filename().string(), name,
                                                    kSkip));
}

verify::Unjudged GotDirectory::unpaired(const std::vector<fs::path>& cases) const {
  std::set<fs::path> paired;
  for (const fs::path& path : cases) paired.insert(directory_ / path.stem());
  verify::Unjudged gap{
      .unit = "file", .reason = fmt::format("in {} with no case", directory_.string()), .count = 0};
  for (const fs::path& file : ttk::dumped_files(directory_)) {
    const bool is_answer = has_extension(file, kAnswers);
    if (is_answer && !fs::equivalent(file.parent_path(), directory_)) continue;
    if (!is_answer && !has_extension(file, kSingleTensors)) continue;
    if (dumps_.accounts_for(file) || (is_answer && paired.contains(file.parent_path() / file.stem())))
      continue;
    if (gap.count++ == 0) gap.example = file.lexically_relative(directory_);
  }
  gap.total = gap.count + std::ssize(cases);
  return gap;
}

}  // namespace npuref::cli
