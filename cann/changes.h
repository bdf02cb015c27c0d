#pragma once

#include "npuref/cann/program.h"
#include "npuref/cann/revision.h"

namespace npuref::cann {

// Which shape files the changes since a revision may reach, told from their text alone. It errs towards yes:
// a file whose program then comes out the same as before was not reached.
class Changes {
 public:
  Changes(const Revision& revision, ProgramBuilder& builder);

  bool may_reach(const std::filesystem::path& file) const;

  // Whether a Python file of its operator has changed.
  bool reach_golden(const std::filesystem::path& file) const;

 private:
  bool is_near(const std::filesystem::path& file) const;
  bool reach_source(const Source& source) const;
  void add_definitions_in(const std::filesystem::path& file);

  const Revision& revision_;
  ProgramBuilder& builder_;
  bool has_headers_ = false;         // some header has changed, or declares a function that has
  std::set<std::string> clues_;      // what else a file must name to be reached from outside its folder
  std::set<std::string> removed_;    // file names
  std::set<std::string> functions_;  // those whose bodies may have changed
};

}  // namespace npuref::cann
