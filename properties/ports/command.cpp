#include "npuref/properties/ports/command.h"

#include <fmt/format.h>
#include <wordexp.h>

#include <iostream>
#include <memory>
#include <sstream>

#include "npuref/io/case_file.h"
#include "npuref/io/process.h"
#include "npuref/io/temporary_directory.h"
#include "npuref/io/text.h"

namespace npuref::port {
namespace {

namespace fs = std::filesystem;
using properties::PortFailure;
using properties::PortUnavailable;
using properties::Unsupported;

constexpr int kSkipStatus = 77;  // as for Automake's and Meson's tests
constexpr std::size_t kLogLines = 12;
constexpr std::size_t kLogBytes = 4096;
constexpr double kSecondsToExit = 5;

std::vector<std::string> split_command(const std::string& text) {
  std::error_code no_such_file;
  if (fs::is_regular_file(text, no_such_file)) return {text};
  wordexp_t expansion;
  if (wordexp(text.c_str(), &expansion, WRDE_NOCMD) != 0) {
    throw Error(
        fmt::format("the port's command '{}' has an open quote or shell syntax, and no shell runs it; "
                    "put it in a script",
                    text));
  }
  std::vector<std::string> words(expansion.we_wordv, expansion.we_wordv + expansion.we_wordc);
  wordfree(&expansion);
  if (words.empty()) throw Error("the port's command is empty");
  return words;
}

// One program, and the two files through which it gets a case and returns its outputs.
class Runner {
 public:
  explicit Runner(const Command& command) : command_(command), words_(split_command(command.text)) {}
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  ~Runner() {
    // A chance to release the device before it is killed.
    if (server_) server_->wait(io::seconds_from_now(kSecondsToExit));
  }

  NamedTensors run(const Call& call) {
    log_.clear();
    try {
      fs::remove_all(out_);  // the last case's outputs must not pass for this one's
      io::write_case(case_, call);
      if (command_.text == kParent) {
        ask_parent();
      } else if (command_.persistent) {
        ask_server();
      } else {
        run_once();
      }
    } catch (const Error& error) {
      throw PortUnavailable(error.what());
    }
    if (!fs::exists(out_)) fail("missing_output", "the port finished without writing its output file");
    try {
      return io::read_outputs(out_);
    } catch (const Error& error) {
      fail("output_file", fmt::format("the port's output file is unreadable: {}", error.what()));
    }
  }

 private:
  std::string request() const { return fmt::format("{}\t{}\n", case_.string(), out_.string()); }

  void run_once() {
    std::vector<std::string> arguments = words_;
    arguments.insert(arguments.end(), {case_.string(), out_.string()});
    const io::Completed completed = io::run_process(arguments, io::seconds_from_now(command_.timeout));
    log_ = completed.log;
    if (completed.status.code == kSkipStatus) throw Unsupported(completed.status.describe());
    if (!completed.status.ok()) fail(completed.status, "");
  }

  void ask_server() {
    const io::Deadline deadline = io::seconds_from_now(command_.timeout);
    if (server_) {
      server_->take_log();  // what earlier cases left
    } else {
      server_.emplace(words_, io::ProcessOptions{.converse = true});
    }
    server_->write(request(), deadline);
    while (const std::optional<std::string> line = server_->read_line(deadline)) {
      if (is_done(*line)) return;
    }
    const io::ExitStatus status = server_->wait(deadline);
    log_ += server_->take_log();
    server_.reset();
    fail(status, " before it replied");
  }

  void ask_parent() {
    std::cout << request() << std::flush;
    for (std::string line; std::getline(std::cin, line);) {
      if (is_done(line)) return;
    }
    throw Error("standard input ended before the port replied");
  }

  // Whether the line says that the outputs are written. A runtime's chatter may share the line with a reply.
  bool is_done(std::string_view line) {
    const auto after = [&](std::string_view reply) {
      const std::size_t start = line.find(reply);
      return start == std::string_view::npos ? std::nullopt
                                             : std::optional(io::trim(line.substr(start + reply.size())));
    };
    if (const auto why = after("npuref: error"))
      fail("crash", fmt::format("the port reported an error: {}", *why));
    if (const auto why = after("npuref: skip")) throw Unsupported(std::string(*why));
    if (after("npuref: ok") == "") return true;
    log_.append(line).append("\n");
    if (log_.size() > 2 * kLogBytes) log_.erase(0, log_.size() - kLogBytes);
    return false;
  }

  [[noreturn]] void fail(const io::ExitStatus& status, std::string_view when) {
    if (!status.timed_out) fail("crash", fmt::format("the port {}{}", status.describe(), when));
    fail("hang", fmt::format("the port gave no {} in {} s (see --timeout)",
                             command_.persistent ? "reply" : "result", command_.timeout));
  }

  [[noreturn]] void fail(std::string property, std::string message) {
    // Two pipes keep no common order. Errors go last, where ordinary output cannot crowd them out.
    if (server_) log_ += server_->take_log();
    verify::Finding finding{.property = std::move(property), .message = std::move(message)};
    std::istringstream end(log_.substr(log_.size() - std::min(log_.size(), kLogBytes)));
    for (std::string line; std::getline(end, line);) {
      if (finding.details.size() == kLogLines) finding.details.erase(finding.details.begin());
      finding.details.push_back("| " + line.substr(0, line.find_last_not_of('\r') + 1));
    }
    throw PortFailure(std::move(finding));
  }

  Command command_;
  std::vector<std::string> words_;
  io::TemporaryDirectory directory_;
  fs::path case_ = directory_ / "case.safetensors";
  fs::path out_ = directory_ / "out.safetensors";
  std::optional<io::Process> server_;
  std::string log_;  // what the port printed during this case
};

}  // namespace

properties::Port make_port(const Command& command) {
  if (!(command.timeout > 0))
    throw Error(fmt::format("the time limit is {} s; it must be positive", command.timeout));
  return [runner = std::make_shared<Runner>(command)](const Call& call) { return runner->run(call); };
}

}  // namespace npuref::port
