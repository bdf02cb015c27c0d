#include "npuref/cann/host_process.h"

#include <fmt/format.h>

#include <algorithm>

#include "npuref/cann/host/wire.h"

namespace npuref::cann {
namespace {

// The host ends a call that loops or blocks. This is for a host that is stuck before any call, or stopped.
constexpr double kPatienceSeconds = 300;

// The sanitizers must stop where the host expects them to, whatever the user has set for other programs.
io::ProcessOptions host_options() {
  return {.converse = true, .environment = {"ASAN_OPTIONS=", "UBSAN_OPTIONS="}};
}

}  // namespace

HostProcess::HostProcess(const Program& program, const Kit& kit)
    : program_(program),
      standin_(kit.standin.string()),
      process_({program.executable.string()}, host_options()) {
  decode_line(receive(), catalog_);
}

std::string HostProcess::receive() {
  const io::Deadline deadline = io::seconds_from_now(kPatienceSeconds);
  if (std::optional<std::string> line = process_.read_line(deadline)) return std::move(*line);
  const io::ExitStatus status = process_.wait(deadline);
  throw Error(fmt::format("the program built from {} {}\n{}{}", program_.file.string(), status.describe(),
                          process_.take_log(), program_.unresolved));
}

Answer HostProcess::call(const Query& query) {
  process_.write(encode_line(query));
  Answer answer;
  decode_line(receive(), answer);
  // These are how a call to a missing function ends.
  const bool called_nothing = answer.message == kNullCall || answer.message == kExit;
  if (called_nothing && !program_.unresolved.empty()) {
    throw Error("the function calls one that is defined nowhere in its repository:\n" + program_.unresolved);
  }
  return answer;
}

const std::string& HostProcess::line_of(CodeAddress address) {
  const auto [entry, fresh] = lines_.try_emplace(address);
  if (!fresh) return entry->second;
  if (!addr2line_) {
    addr2line_.emplace(std::vector<std::string>{"addr2line", "-e", program_.executable.string()},
                       host_options());
  }
  addr2line_->write(fmt::format("{:#x}\n", address));
  std::string line = addr2line_->read_line(io::seconds_from_now(kPatienceSeconds)).value_or("");
  line = line.substr(0, line.rfind(" (discriminator"));
  const bool library = line.starts_with(standin_) || line.find("/include/c++/") != std::string::npos ||
                       line.find("sanitizer") != std::string::npos || line.starts_with("/usr/include/");
  if (line.starts_with('/') && !line.ends_with('?') && !library) {
    entry->second = std::filesystem::path(line).lexically_normal().string();
  }
  return entry->second;
}

std::string HostProcess::locate(std::span<const CodeAddress> addresses) {
  for (const CodeAddress address : addresses) {
    if (address != 0 && !line_of(address).empty()) return line_of(address);
  }
  return "";
}

}  // namespace npuref::cann
