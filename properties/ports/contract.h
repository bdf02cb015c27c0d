#pragma once

#include <optional>
#include <vector>

#include "npuref/properties/ports/caller.h"

// What a port owes its callers beyond right values for one dense call. Each probe follows a call that passed,
// and gives nothing if the port does well or the probe does not apply.
namespace npuref::port {

// The same call in another manner, or just once more.
std::optional<Outcome> probe_manner(Caller& caller, const Answer& right, Manner manner);

// The same shapes with new data.
std::optional<Outcome> probe_new_data(Caller& caller, const Answer& right);

// The first row, or sequence, alone.
std::optional<Outcome> probe_row_alone(Caller& caller, const Answer& right, const cases::Domain& domain);

// Shares the probes out among the cases, so that each meets many shapes and the check stays quick.
class Contract {
 public:
  Contract(Caller& caller, cases::Domain domain);

  std::vector<Outcome> examine(const Answer& right);

 private:
  Caller& caller_;
  cases::Domain domain_;
  std::vector<Manner> layouts_;
  std::int64_t turn_ = 0;
  std::int64_t most_rows_ = 0;
};

}  // namespace npuref::port
