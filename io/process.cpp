#include "npuref/io/process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <utility>

namespace npuref::io {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t kKeptBytes = 256 << 10;
constexpr std::size_t kPipeBytes = 64 << 10;

Descriptor nonblocking(Descriptor end) {
  fcntl(end.get(), F_SETFL, O_NONBLOCK);
  return end;
}

// Appends what the pipe holds and closes it at its end. A flood loses its middle. False if nothing came.
bool read_into(std::string& text, Descriptor& pipe) {
  if (!pipe) return false;
  std::array<char, kPipeBytes> buffer;
  const ssize_t count = read(pipe.get(), buffer.data(), buffer.size());
  if (count < 0) return false;
  if (count == 0) pipe.close();
  text.append(buffer.data(), count);
  if (text.size() > 2 * kKeptBytes) text.replace(kKeptBytes, text.size() - 2 * kKeptBytes, "\n[...]\n");
  return true;
}

ExitStatus decode(int status) {
  return WIFSIGNALED(status) ? ExitStatus{.signal = WTERMSIG(status)}
                             : ExitStatus{.code = WEXITSTATUS(status)};
}

}  // namespace

Deadline seconds_from_now(double seconds) {
  constexpr double kDecades = 1e9;
  if (!(seconds < kDecades)) return kNever;
  return Clock::now() + std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(seconds));
}

std::string ExitStatus::describe() const {
  if (timed_out) return "ran out of time";
  if (signal != 0) return fmt::format("was killed by signal {} ({})", signal, strsignal(signal));
  return fmt::format("exited with status {}", code);
}

Process::Process(const std::vector<std::string>& arguments, const ProcessOptions& options)
    : guardian_("kill -s KILL 0") {
  Pipe output;
  Pipe errors;
  const int log = errors.writer.get();
  const Streams streams =
      options.converse ? Streams{input_.reader.get(), output.writer.get(), log} : Streams{-1, log, log};
  child_ = spawn(arguments, streams, guardian_.group(), options.environment);
  input_.writer = nonblocking(std::move(input_.writer));
  output_ = nonblocking(std::move(output.reader));
  errors_ = nonblocking(std::move(errors.reader));
}

Process::~Process() {
  kill(-guardian_.group(), SIGKILL);
  if (status_) return;
  kill(child_, SIGKILL);
  reap(child_);
}

bool Process::write(std::string_view text, Deadline deadline) {
  poll_exit();
  return !status_ && pump_until(deadline, [&] {
    const ssize_t count = ::write(input_.writer.get(), text.data(), text.size());
    text.remove_prefix(std::max<ssize_t>(count, 0));
    return text.empty();
  });
}

std::optional<std::string> Process::read_line(Deadline deadline) {
  // Checked first, or a child that never stops printing lines would keep its reader past the deadline.
  if (Clock::now() > deadline) return std::nullopt;
  std::size_t end = 0;
  if (!pump_until(deadline, [&] { return (end = unread_.find('\n')) != std::string::npos; })) {
    return std::nullopt;
  }
  std::string line = unread_.substr(0, end);
  unread_.erase(0, end + 1);
  return line;
}

ExitStatus Process::wait(Deadline deadline) {
  input_.writer.close();
  poll_exit();
  const bool ended = pump_until(deadline, [&] { return status_.has_value(); });
  kill(-guardian_.group(), SIGKILL);
  if (!ended) {
    kill(child_, SIGKILL);
    status_ = decode(reap(child_));
    status_->timed_out = true;
  }
  return *status_;
}

std::string Process::take_log() {
  read_into(log_, errors_);
  return std::exchange(log_, {});
}

bool Process::read_available() {
  const bool logged = read_into(log_, errors_);
  return read_into(unread_, output_) || logged;
}

void Process::poll_exit() {
  int status = 0;
  if (!status_ && waitpid(child_, &status, WNOHANG) != 0) status_ = decode(status);
}

// The pipes wake us, but a grandchild may hold them open, so the child's end is polled for, ever more rarely.
bool Process::pump_until(Deadline deadline, const std::function<bool()>& done) {
  constexpr long kShortestNap = 50'000;
  constexpr long kLongestNap = 20'000'000;
  for (timespec nap{0, kShortestNap}; !done();) {
    if (status_ || Clock::now() > deadline) return false;
    std::array<pollfd, 2> pipes = {{{output_.get(), POLLIN, 0}, {errors_.get(), POLLIN, 0}}};
    ppoll(pipes.data(), pipes.size(), &nap, nullptr);
    poll_exit();
    nap.tv_nsec = read_available() ? kShortestNap : std::min(2 * nap.tv_nsec, kLongestNap);
  }
  return true;
}

Completed run_process(const std::vector<std::string>& arguments, Deadline deadline,
                      const std::vector<std::string>& environment) {
  Process process(arguments, {.environment = environment});
  const ExitStatus status = process.wait(deadline);
  return {status, process.take_log()};
}

}  // namespace npuref::io
