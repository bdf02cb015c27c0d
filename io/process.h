#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "npuref/io/spawn.h"

namespace npuref::io {

using Deadline = std::chrono::steady_clock::time_point;
inline constexpr Deadline kNever = Deadline::max();
Deadline seconds_from_now(double seconds);

struct ExitStatus {
  int code = 0;            // if it ended by itself
  int signal = 0;          // if a signal ended it
  bool timed_out = false;  // we killed it at its deadline

  bool ok() const { return code == 0 && signal == 0 && !timed_out; }
  // "exited with status 3", "was killed by signal 11 (Segmentation fault)" or "ran out of time".
  std::string describe() const;
};

struct ProcessOptions {
  // If true, write() and read_line() are joined to the child's standard input and output. If false, it has no
  // input, and its output goes to the log as its errors do.
  bool converse = false;
  std::vector<std::string> environment;  // "NAME=VALUE", overriding ours
};

// A child, started from an argument list with no shell. Neither it nor what it starts outlives this object or
// this process, however that ends, unless it leaves its process group. One thread at a time may use it.
class Process {
 public:
  // Throws Error if the program cannot be started.
  explicit Process(const std::vector<std::string>& arguments, const ProcessOptions& options = {});
  ~Process();

  // False if the child ended or the deadline passed first.
  bool write(std::string_view text, Deadline deadline = kNever);
  // The next whole line, without its newline; nothing if the child ended or the deadline passed first. A
  // wait() with the same deadline then tells which.
  std::optional<std::string> read_line(Deadline deadline = kNever);
  // Closes the child's input and waits for it to end, killing it at the deadline.
  ExitStatus wait(Deadline deadline = kNever);

  // What the child has logged since the last call; of much text, the first and last 256 KiB.
  std::string take_log();

 private:
  bool pump_until(Deadline deadline, const std::function<bool()>& done);
  bool read_available();
  void poll_exit();

  Guardian guardian_;
  Pipe input_;  // we keep the reader too, so that writing to a dead child raises no SIGPIPE
  Descriptor output_;
  Descriptor errors_;
  pid_t child_ = 0;
  std::optional<ExitStatus> status_;
  std::string unread_;
  std::string log_;
};

struct Completed {
  ExitStatus status;
  std::string log;  // output and errors together
};

Completed run_process(const std::vector<std::string>& arguments, Deadline deadline = kNever,
                      const std::vector<std::string>& environment = {});

}  // namespace npuref::io
