#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "npuref/cases/choices.h"
#include "npuref/judge/report.h"
#include "npuref/runtime/operators.h"

namespace npuref::shape_check {

struct GoldenOptions {
  std::filesystem::path file;  // in place of the golden in each operator's folder
  bool off = false;
  bool one_operator = true;  // set by the check: the file's function then need not be named for it
};

struct SinceOptions {
  std::string revision;         // of git; empty to judge the code as it is
  bool accept_changes = false;  // a changed result is intended
};

struct Options {
  std::vector<std::filesystem::path> paths;  // files, operator directories or repositories
  std::vector<std::filesystem::path> include_dirs;
  std::int64_t cases = 1000;  // valid cases for each operator
  std::uint64_t seed = 0;
  cases::Shard shard;      // shares out the files if there are enough, and else the cases
  std::optional<Soc> soc;  // reported to the user's code; our own operators then keep within its limits
  bool strict = false;     // warnings are errors
  std::vector<std::string> hints;  // valid cases to start from, written as in case_text.h
  std::string replay;              // one case to judge, in place of a search
  verify::Progress progress;       // called from one thread at a time, as each file is done
  std::span<const Operator> operators = npuref::operators();  // those with shape rules are their own oracle
  std::vector<std::string> command = {"npuref", "check"};     // the start of a replay line
  GoldenOptions golden;
  SinceOptions since;
  std::vector<std::string> only;  // operators' names, which may hold * and ?; empty for all

  // Null unless `operators` has it, with shape rules and cases.
  const Operator* known(std::string_view name) const {
    const Operator* op = find_operator(name, operators);
    return op != nullptr && op->rules && op->cases ? op : nullptr;
  }
};

// Compiles users' shape functions with their own compiler and property-tests them, each in another process.
// There is a result for each operator, and for each file that gave none; with a revision, only for those that
// have changed since. Throws Error for bad options, or if
// there is no compiler.
verify::Report check_shape_functions(const Options& options);

}  // namespace npuref::shape_check
