#include "npuref/cli/terminal.h"

#include <fmt/format.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <mutex>

#include "npuref/core/error.h"
#include "npuref/io/destination.h"
#include "npuref/io/output_file.h"
#include "npuref/report/render.h"
#include "npuref/report/sarif.h"

namespace npuref::cli {
namespace {

constexpr const char* kClearLine = "\r\033[K";

bool shows_progress() {
  static const bool terminal = isatty(STDERR_FILENO) != 0;
  return terminal;
}

struct ReportFile {
  std::string path;
  io::FileKind kind;
  std::string (*render)(const verify::Report&);
};

std::vector<ReportFile> wanted_reports(const ReportFiles& files) {
  std::vector<ReportFile> all = {{files.json, io::FileKind::json_report(), report::to_json},
                                 {files.junit, io::FileKind::junit_report(), report::to_junit},
                                 {files.html, io::FileKind::html_report(), report::to_html},
                                 {files.sarif, io::FileKind::sarif_report(), report::to_sarif}};
  std::erase_if(all, [](const ReportFile& file) { return file.path.empty(); });
  return all;
}

}  // namespace

void show_progress(std::string_view name, std::int64_t done, std::int64_t total) {
  using Clock = std::chrono::steady_clock;
  static std::mutex mutex;
  static Clock::time_point next;
  const std::scoped_lock lock(mutex);
  if (!shows_progress() || Clock::now() < next) return;
  next = Clock::now() + std::chrono::milliseconds(100);
  fmt::print(stderr, "{}{} {}/{}", kClearLine, name.substr(0, 50), done, total);
}

void print(std::string_view text) {
  if (shows_progress()) std::fputs(kClearLine, stderr);
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw Error("cannot write to standard output");
  }
}

void warn(std::string_view message) { fmt::print(stderr, "npuref: warning: {}\n", message); }

Options report_options(ReportFiles& files) {
  return {{"--json FILE", &files.json, "Also write the report as JSON"},
          {"--junit FILE", &files.junit, "Also write it as JUnit XML"},
          {"--html FILE", &files.html, "Also write it as one HTML page"},
          {"--sarif FILE", &files.sarif, "Also write it as SARIF, which a pull request shows on its lines"}};
}

void check_writable(const ReportFiles& files) {
  std::vector<std::filesystem::path> paths;
  for (const auto& [path, kind, render] : wanted_reports(files)) {
    io::check_destination(paths.emplace_back(path), kind);
    // Opening a pipe only to close it again would end its reader.
    if (!std::filesystem::is_fifo(path)) const io::OutputFile never_committed(path);
  }
  io::check_distinct(paths);
}

int finish(const verify::Report& report, const ReportFiles& files) {
  check_writable(files);
  for (const auto& [path, kind, render] : wanted_reports(files)) io::write_file(path, render(report));
  return report.exit_status();
}

}  // namespace npuref::cli
