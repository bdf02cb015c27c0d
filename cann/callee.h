#pragma once

#include <span>
#include <string>

#include "npuref/cann/host/protocol.h"

namespace npuref::cann {

// Users' shape functions, wherever they run.
class Callee {
 public:
  virtual ~Callee() = default;

  virtual const Catalog& catalog() const = 0;
  virtual Answer call(const Query& query) = 0;

  // "file:line" of the first address that is in the user's own code; empty if there is none.
  virtual std::string locate(std::span<const CodeAddress> addresses) = 0;
};

}  // namespace npuref::cann
