#pragma once

#include "npuref/cli/command.h"
#include "npuref/judge/report.h"

namespace npuref::cli {

// Shows how far a job is on one line of standard error, if that is a terminal.
void show_progress(std::string_view name, std::int64_t done, std::int64_t total);

// Prints to standard output, in place of any progress line. Throws Error if that fails.
void print(std::string_view text);

// One line on standard error.
void warn(std::string_view message);

// Where to write a report, beside the terminal; empty for nowhere.
struct ReportFiles {
  std::string json;
  std::string junit;
  std::string html;
  std::string sarif;
};
Options report_options(ReportFiles& files);

// Refuses a report file that cannot or must not be written, before a long run rather than after it.
void check_writable(const ReportFiles& files);

// Checks them again, now that the inputs are known; then writes the report files and gives the exit status.
int finish(const verify::Report& report, const ReportFiles& files);

}  // namespace npuref::cli
