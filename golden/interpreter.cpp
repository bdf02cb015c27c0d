#include "npuref/golden/interpreter.h"

#include <fmt/format.h>

#include <cstdlib>
#include <mutex>
#include <vector>

#include "npuref/core/error.h"
#include "npuref/io/text.h"

namespace npuref::golden {
namespace {

constexpr std::string_view kServer =
#include "server.inc"
    ;
// With -c, Python would import from the current directory before its own library.
constexpr std::string_view kPreamble =
    "import sys; sys.path[:] = filter(None, sys.path); exec(sys.argv.pop())";
constexpr std::string_view kEnded = R"({"ended": )";
constexpr double kSecondsToUnload = 10;

// One thread keeps fork() safe and sums repeatable. Nothing is written into the user's folders.
io::ProcessOptions process_options() {
  return {.converse = true,
          .environment = {"OMP_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1", "MKL_NUM_THREADS=1",
                          "PYTHONDONTWRITEBYTECODE=1", "PYTHONHASHSEED=0"}};
}

struct Idle {
  std::mutex mutex;
  std::vector<std::unique_ptr<Interpreter>> interpreters;
};

// Never destroyed, since an operator with static lifetime may return one late. They end when we do.
Idle& idle() {
  static Idle& pool = *new Idle;
  return pool;
}

std::string last_line(std::string_view log) {
  log = io::trim(log);
  return log.empty() ? "" : fmt::format(": {:.300}", log.substr(log.rfind('\n') + 1));
}

}  // namespace

std::string python_program() {
  const char* given = std::getenv("NPUREF_PYTHON");
  return given != nullptr && *given != '\0' ? given : "python3";
}

Interpreter::Interpreter()
    : process_({program_, "-c", std::string(kPreamble), std::string(kServer)}, process_options()) {}

std::unique_ptr<Interpreter> Interpreter::acquire() {
  {
    const std::scoped_lock lock(idle().mutex);
    std::vector<std::unique_ptr<Interpreter>>& kept = idle().interpreters;
    std::erase_if(kept, [](const auto& interpreter) { return interpreter->program_ != python_program(); });
    if (!kept.empty()) {
      std::unique_ptr<Interpreter> interpreter = std::move(kept.back());
      kept.pop_back();
      return interpreter;
    }
  }
  try {
    return std::unique_ptr<Interpreter>(new Interpreter);
  } catch (const Error& error) {
    throw Error(fmt::format("{}; set NPUREF_PYTHON to a Python 3.9 or later that has NumPy", error.what()));
  }
}

void Interpreter::release(std::unique_ptr<Interpreter> interpreter) {
  if (!interpreter) return;
  if (interpreter->holds_golden_) interpreter->ask(R"({"unload": true})", kSecondsToUnload);
  interpreter->directory_.reset();
  const std::scoped_lock lock(idle().mutex);
  if (interpreter->runs_) idle().interpreters.push_back(std::move(interpreter));
}

std::optional<std::string> Interpreter::ask(const std::string& request, double seconds) {
  const io::Deadline deadline = io::seconds_from_now(seconds);
  process_.write(request + "\n", deadline);
  std::optional<std::string> reply = process_.read_line(deadline);
  holds_golden_ = reply && !reply->starts_with(kEnded);
  if (holds_golden_) {
    process_.take_log();
    return reply;
  }
  runs_ = reply.has_value();
  const io::ExitStatus status =
      reply ? io::ExitStatus{.signal = std::atoi(reply->c_str() + kEnded.size())} : process_.wait(deadline);
  ending_ = fmt::format("{} {}{}", program_, status.ok() ? "exited" : status.describe(),
                        last_line(process_.take_log()));
  return std::nullopt;
}

std::filesystem::path Interpreter::exchange_file() {
  if (!directory_) directory_.emplace();
  return *directory_ / "tensors";
}

}  // namespace npuref::golden
