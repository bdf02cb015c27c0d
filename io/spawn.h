#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "npuref/io/descriptor.h"

namespace npuref::io {

// Descriptors for a child's standard streams; -1 is /dev/null.
struct Streams {
  int input = -1;
  int output = -1;
  int errors = -1;
};

// Starts a program, found through PATH, in the process group `group` (0 for a new one), with `environment`
// ("NAME=VALUE") overriding ours. Throws Error if it cannot be started.
pid_t spawn(const std::vector<std::string>& arguments, Streams streams, pid_t group,
            const std::vector<std::string>& environment = {});

// Runs a shell script if this process ends, even by SIGKILL, while the object lives. The shell leads a
// process group of its own, which Ctrl-C does not reach.
class Guardian {
 public:
  // The script sees `argument` as "$1".
  explicit Guardian(const std::string& script, const std::string& argument = "");
  Guardian(const Guardian&) = delete;
  Guardian& operator=(const Guardian&) = delete;
  ~Guardian();

  pid_t group() const { return shell_; }

 private:
  Descriptor lifeline_;
  pid_t shell_;
};

// Waits for a child to end and gives its wait status.
int reap(pid_t child);

}  // namespace npuref::io
