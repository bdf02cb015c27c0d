#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "npuref/core/call.h"

namespace npuref::verify {

enum class Severity { Error, Warning };
enum class Verdict { Pass, Fail, Untested, Error };

struct Finding {
  std::string property;
  Severity severity = Severity::Error;
  bool valid_input = true;
  std::string message;  // one line
  std::vector<std::string> details;
  std::string location;          // "file:line" in the user's code, if known
  std::string case_text;         // the smallest failing case, on one line
  std::string case_json = "{}";  // the same, as a JSON object
  std::string replay;            // a shell command
};

// Fills in case_text and case_json.
void set_case(Finding& finding, const Call& call);

// The words as one shell command, quoted where they need it.
std::string shell_command(const std::vector<std::string>& words);

struct EdgeCount {
  std::string name;
  std::int64_t hits = 0;
};

// What became of one operator, or one compared file.
struct Result {
  std::string name;
  std::int64_t cases = 0;  // with none, and no error finding, the result is untested
  std::string error;       // why it could not be judged; may run to several lines
  std::vector<Finding> findings;
  std::vector<std::string> notes;
  std::vector<EdgeCount> edges;
  double seconds = 0;

  Verdict verdict() const;
};

struct Report {
  std::uint64_t seed = 0;
  std::vector<Result> results;

  // 1 if a fault was found; else 2 if anything, or everything, went unjudged; else 0.
  int exit_status() const;
};

// Told now and then how far a long job is.
using Progress = std::function<void(std::string_view name, std::int64_t done, std::int64_t total)>;

}  // namespace npuref::verify
