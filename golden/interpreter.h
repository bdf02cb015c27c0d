#pragma once

#include <memory>
#include <optional>
#include <string>

#include "npuref/io/process.h"
#include "npuref/io/temporary_directory.h"

namespace npuref::golden {

// $NPUREF_PYTHON, or python3.
std::string python_program();

// A Python process that runs server.py, and holds one golden at a time.
class Interpreter {
 public:
  // An idle one, whose imports are done, or else a new one. Throws Error, with the remedy.
  static std::unique_ptr<Interpreter> acquire();
  // Unloads its golden and keeps it for the next, if it still runs.
  static void release(std::unique_ptr<Interpreter> interpreter);

  // The reply. If the golden's process dies or stays silent there is none, and ending() says what happened.
  std::optional<std::string> ask(const std::string& request, double seconds);
  const std::string& ending() const { return ending_; }
  bool runs() const { return runs_; }
  bool holds_golden() const { return holds_golden_; }

  // Where tensors' data is handed over.
  std::filesystem::path exchange_file();

 private:
  Interpreter();

  std::string program_ = python_program();
  io::Process process_;
  std::optional<io::TemporaryDirectory> directory_;
  std::string ending_;
  bool runs_ = true;
  bool holds_golden_ = false;
};

}  // namespace npuref::golden
