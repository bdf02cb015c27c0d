#pragma once

#include <string>
#include <utility>

namespace npuref::io {

// Throws Error as "WHAT: REASON", where the reason is errno's.
[[noreturn]] void throw_errno(const std::string& what);

// Owns a file descriptor; -1 is none.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() { close(); }

  explicit operator bool() const { return number_ >= 0; }
  int get() const { return number_; }
  int release() { return std::exchange(number_, -1); }
  // False if the system reports a late write error.
  bool close();

 private:
  int number_;
};

// Both ends are closed in programs that this one starts.
struct Pipe {
  Pipe();

  Descriptor reader;
  Descriptor writer;
};

}  // namespace npuref::io
