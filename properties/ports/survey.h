#pragma once

#include <optional>
#include <vector>

#include "npuref/cases/suite.h"
#include "npuref/judge/symptoms.h"
#include "npuref/properties/port.h"
#include "npuref/properties/ports/caller.h"

namespace npuref::port {

// One judged call, and where it came from.
struct Observation {
  enum class Source { Suite, NewData, Row, Huge, File };

  Outcome outcome;
  Source source = Source::Suite;
  std::optional<cases::SuiteCase> origin;  // unless it is from a file
  std::filesystem::path file;
};

// The first half of a port's check: every saved and generated case, whatever fails.
struct Survey {
  std::vector<Observation> observations;  // the cases that passed, and the calls that failed
  // Counts, coverage, notes and warnings; and `error`, if the survey could not be finished.
  verify::Result result;
};

// Those of a generated case, with its kind of data.
verify::Traits traits_with_data(const Outcome& outcome);

Survey survey(Caller& caller, const Operator& op, const properties::PortOptions& options);

}  // namespace npuref::port
