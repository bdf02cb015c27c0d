#pragma once

namespace npuref {

// While one lives, parallel_for() on this thread calls `check` about ten times a second. What that throws
// ends the work. This is how a host program, such as Python, answers Ctrl-C.
class Interruptible {
 public:
  using Check = void (*)();

  explicit Interruptible(Check check);
  Interruptible(const Interruptible&) = delete;
  Interruptible& operator=(const Interruptible&) = delete;
  ~Interruptible();

  // Calls this thread's check, if it has one that is due.
  static void poll();

 private:
  Check outer_;
};

}  // namespace npuref
