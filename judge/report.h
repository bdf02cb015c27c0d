#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "npuref/core/call.h"
#include "npuref/core/finding.h"
#include "npuref/ttk/criteria.h"

namespace npuref::verify {

enum class Verdict { Pass, Fail, Untested, Error };

// "error" or "warning"; "pass", "fail", "untested" or "error"
std::string_view to_string(Severity severity);
std::string_view to_string(Verdict verdict);

// Fills in case_text and case_json.
void set_case(Finding& finding, const Call& call);

// The words as one shell command, quoted where they need it.
std::string shell_command(const std::vector<std::string>& words);

struct EdgeCount {
  std::string name;
  std::int64_t hits = 0;
};

// Where an output's wrong elements lie. The tensor is folded to [rows, last dim], and that is cut into cells.
struct ErrorMap {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  int height = 0;
  int width = 0;
  std::vector<float> cells;  // row by row, the share of each cell's elements that are wrong
};

struct WrongElement {
  Shape coordinates;
  double expected;
  double actual;
  double bound;
};

// One output of one compared case. The findings repeat in words what is wrong with it.
struct OutputReport {
  std::string name;
  DType dtype = DType::Float32;
  Shape shape;
  bool passed = true;  // by the derived bounds, whichever criterion decides
  std::int64_t wrong = 0;
  std::vector<WrongElement> worst;
  std::vector<std::string> patterns;
  std::string likely_cause;
  std::vector<ttk::Verdict> ttk;
  ErrorMap map;  // no cells unless an element is wrong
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
  std::vector<OutputReport> outputs;  // of the compared file, or of a port's smallest failing case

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
