#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "npuref/core/call.h"
#include "npuref/core/finding.h"
#include "npuref/ttk/criteria.h"

namespace npuref::verify {

struct Symptoms;  // judge/symptoms.h

enum class Verdict { Pass, Fail, Untested, Error };

// What a verdict rests on.
enum class Basis {
  Unstated,
  DerivedBounds,    // values, within the error that the reference derives
  EstimatedBounds,  // values, within an error estimated from a golden
  TtkCriterion,     // values, by one of TTK's tolerances
  KnownAnswer,      // shapes and dtypes, against rules, a golden or the user's expectation
  NoKnownAnswer,    // only properties that every operator has
};

// "error" or "warning"; "pass", "fail", "untested" or "error"; "derived_bounds" and so on
std::string_view to_string(Severity severity);
std::string_view to_string(Verdict verdict);
std::string_view to_string(Basis basis);

// Fills in case_text and case_json.
void set_case(Finding& finding, const Call& call);

// The words as one shell command, quoted where they need it.
std::string shell_command(const std::vector<std::string>& words);

struct EdgeCount {
  std::string name;
  std::int64_t hits = 0;
};

// Of the pairs of an operator's discrete choices, such as a dtype with a mode.
struct PairCoverage {
  std::int64_t covered = 0;         // by a judged case
  std::vector<std::string> missed;  // each in words
};

// Things of one kind that got no verdict, for one reason. It reads "3 cases skipped by the port".
struct Unjudged {
  // When they make the verdict "untested".
  enum class Weight {
    Inherent,   // if they are most of their kind. No user can help them, as with values left open.
    Avoidable,  // also in a strict check
    Essential,  // always
  };

  std::string unit;    // in the singular: "case", "element", "file", "folder", "column"
  std::string reason;  // the same words for the same reason
  std::int64_t count = 1;
  // Of this unit, judged or not; 0 if their share means nothing. A result knows that of its cases.
  std::int64_t total = 0;
  std::string example;  // the first of them, or what was said of it
  Weight weight = Weight::Avoidable;
};

// Adds its count and total to those of the entry with the same unit and reason, or appends it.
void add(std::vector<Unjudged>& unjudged, Unjudged more);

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
  std::int64_t cases = 0;  // those that were judged
  std::string error;       // why it could not be judged; may run to several lines
  std::vector<Finding> findings;
  std::vector<std::string> notes;
  std::vector<EdgeCount> edges;
  double seconds = 0;
  std::vector<OutputReport> outputs;  // of the compared file, or of a port's smallest failing cases
  std::vector<Unjudged> unjudged;
  Basis basis = Basis::Unstated;
  PairCoverage pairs;
  std::shared_ptr<const Symptoms> symptoms;  // of one compared case, for group_by_fault()

  // Without a fault or an error, it is untested if no case was judged or too much is `unjudged`.
  Verdict verdict() const;
  // What keeps the result from passing although cases were judged, or null.
  const Unjudged* decisive_gap() const;
  // Warnings become errors, and whatever avoidably went unjudged rules out a pass.
  void make_strict();
};

struct Report {
  std::uint64_t seed = 0;
  std::vector<Result> results;
  std::vector<Unjudged> unjudged;  // what belongs to no result, such as files with no case

  // 1 if a fault was found; else 2 if there is no result, one that is no pass, or a decisive gap; else 0.
  int exit_status() const;
  const Unjudged* decisive_gap() const;
  void make_strict();
};

// Told now and then how far a long job is.
using Progress = std::function<void(std::string_view name, std::int64_t done, std::int64_t total)>;

}  // namespace npuref::verify
