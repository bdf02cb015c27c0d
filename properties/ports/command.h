#pragma once

#include <string>

#include "npuref/properties/port.h"

// Ports that are other programs. docs/ports.md describes what they are given and must do.
namespace npuref::port {

// In place of a command: the program that started this one serves the requests.
inline constexpr std::string_view kParent = "-";

struct Command {
  std::string text;         // split into words as a shell would, but no shell runs it
  bool persistent = false;  // started once, and sent a line for each case
  double timeout = 60;      // in seconds, for one case and any start before it
};

// A crash, even at exit, a hang, a changed case file and a missing or malformed output file are findings. A
// command that is mistyped is unavailable. Throws Error if the text is no
// command.
properties::Callee make_port(const Command& command);

}  // namespace npuref::port
