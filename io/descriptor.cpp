#include "npuref/io/descriptor.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "npuref/core/error.h"

namespace npuref::io {

void throw_errno(const std::string& what) {
  const int number = errno;
  throw Error(what + ": " + std::generic_category().message(number));
}

bool Descriptor::close() { return number_ < 0 || ::close(release()) == 0; }

Pipe::Pipe() {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) throw_errno("cannot make a pipe");
  reader = Descriptor(ends[0]);
  writer = Descriptor(ends[1]);
}

}  // namespace npuref::io
