#include "npuref/properties/ports/command.h"

#include <fmt/format.h>
#include <sys/inotify.h>
#include <unistd.h>
#include <wordexp.h>

#include <algorithm>
#include <array>
#include <iostream>
#include <memory>
#include <sstream>

#include "npuref/io/case_file.h"
#include "npuref/io/process.h"
#include "npuref/io/temporary_directory.h"
#include "npuref/io/text.h"
#include "npuref/properties/ports/staging.h"

namespace npuref::port {
namespace {

namespace fs = std::filesystem;
using properties::PortFailure;
using properties::PortUnavailable;
using properties::Unsupported;

constexpr int kSkipStatus = 77;      // as for Automake's and Meson's tests
constexpr int kCannotExecute = 126;  // as shells and env report these two
constexpr int kNotFound = 127;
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

// Tells whether anyone opens a file from now on.
class OpenWatch {
 public:
  explicit OpenWatch(const fs::path& file)
      : events_(inotify_init1(IN_NONBLOCK | IN_CLOEXEC)),
        watches_(inotify_add_watch(events_.get(), file.c_str(), IN_OPEN) >= 0) {}

  // False, too, where the system allows no more watches.
  bool saw_it_opened() const {
    inotify_event event{};
    return watches_ && read(events_.get(), &event, sizeof event) > 0;
  }

 private:
  io::Descriptor events_;
  bool watches_;
};

// Whether a program that failed before it looked at any case was complaining of its command line.
bool is_mistyped(const std::vector<std::string>& words, const io::ExitStatus& status,
                 const std::string& log) {
  constexpr std::array kComplaints = {"No module named", "SyntaxError", "usage:", "Usage:"};
  if (status.code == 0 || status.timed_out) return false;
  if (status.code == kCannotExecute || status.code == kNotFound) return true;
  const auto is_quoted = [&](const std::string& text) { return log.find(text) != std::string::npos; };
  return std::ranges::any_of(kComplaints, is_quoted) ||
         std::any_of(words.begin() + 1, words.end(), [&](const std::string& word) {
           std::error_code unknown;
           return word.size() > 2 && is_quoted(word) && !fs::is_regular_file(word, unknown);
         });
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
      if (!has_started_) watch_.emplace(case_);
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
    has_started_ = true;
    check_inputs(call);
    if (!fs::exists(out_)) fail("missing_output", "the port finished without writing its output file");
    try {
      return io::read_outputs(out_);
    } catch (const Error& error) {
      fail("output_file", fmt::format("the port's output file is unreadable: {}", error.what()));
    }
  }

  void stop() {
    if (!server_) return;
    server_->take_log();
    const io::ExitStatus status = server_->wait(io::seconds_from_now(kSecondsToExit));
    log_ = server_->take_log();
    server_.reset();
    if (status.timed_out) {
      throw PortFailure({"exit", verify::Severity::Warning, true,
                         fmt::format("the port was still running {} s after its input ended, and was killed",
                                     kSecondsToExit)});
    }
    if (!status.ok()) fail("crash", fmt::format("the port {} after its input ended", status.describe()));
  }

 private:
  // A port that maps its case file can write through to it.
  void check_inputs(const Call& call) {
    NamedTensors now;
    try {
      now = io::read_safetensors(case_).tensors;
    } catch (const Error&) {
      return;  // it may move or remove the file, which no caller would miss
    }
    for (const auto& [name, tensor] : call.named_inputs()) {
      const Tensor* stored = find_tensor(now, name);
      const InputSpec& spec = call.signature().inputs[call.member_position(name).first];
      if (stored == nullptr || is_updated_in_place(call.signature(), spec) ||
          std::string_view(stored->as<char>().data(), stored->bytes().size()) ==
              std::string_view(tensor.as<char>().data(), tensor.bytes().size()))
        continue;
      fail("input_changed", fmt::format("the port changed its input {} in the case file", name));
    }
  }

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
    has_started_ = has_started_ || watch_->saw_it_opened();
    if (!has_started_ && is_mistyped(words_, status, log_)) {
      throw Error(fmt::format("the port's command '{}' {} before it read a case; is it mistyped?\n{}",
                              command_.text, status.describe(),
                              log_.substr(log_.size() - std::min(log_.size(), kLogBytes))));
    }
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
  std::optional<OpenWatch> watch_;
  bool has_started_ = false;  // it has read a case, so its command is right
  std::string log_;           // what the port printed during this case
};

}  // namespace

properties::Callee make_port(const Command& command) {
  if (!(command.timeout > 0))
    throw Error(fmt::format("the time limit is {} s; it must be positive", command.timeout));
  const auto runner = std::make_shared<Runner>(command);
  properties::Callee callee{
      .run = [runner](properties::Invocation& invocation) { return runner->run(invocation.call); },
      .in_process = false};
  if (command.persistent && command.text != kParent) callee.stop = [runner] { runner->stop(); };
  return callee;
}

}  // namespace npuref::port
