#pragma once

#include <map>
#include <optional>

#include "npuref/cann/callee.h"
#include "npuref/cann/kit.h"
#include "npuref/cann/program.h"
#include "npuref/io/process.h"

namespace npuref::cann {

// A running host program. A crash or hang of the user's code is an answer like any other; Error is thrown
// only if the host itself is lost.
class HostProcess : public Callee {
 public:
  HostProcess(const Program& program, const Kit& kit);

  const Catalog& catalog() const override { return catalog_; }
  Answer call(const Query& query) override;
  std::string locate(std::span<const CodeAddress> addresses) override;

 private:
  std::string receive();
  const std::string& line_of(CodeAddress address);

  const Program& program_;
  std::string standin_;
  io::Process process_;
  Catalog catalog_;
  std::optional<io::Process> addr2line_;
  std::map<CodeAddress, std::string> lines_;
};

}  // namespace npuref::cann
