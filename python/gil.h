#pragma once

#include <nanobind/nanobind.h>

#include <exception>

#include "npuref/core/interruption.h"

namespace npuref::python {

// Carries a Python exception that must end the whole job, such as KeyboardInterrupt. It is no std::exception,
// so that nothing on the way takes it for a fault of the code under test.
struct Interrupted {
  std::exception_ptr cause;
};

inline void check_signals() {
  const nanobind::gil_scoped_acquire locked;
  if (PyErr_CheckSignals() != 0) throw Interrupted{std::make_exception_ptr(nanobind::python_error())};
}

// Lets other Python threads run meanwhile, and Ctrl-C end the work.
template <class Work>
auto without_gil(const Work& work) {
  try {
    const nanobind::gil_scoped_release unlocked;
    const Interruptible interruptible(check_signals);
    return work();
  } catch (const Interrupted& interrupted) {
    std::rethrow_exception(interrupted.cause);
  }
}

}  // namespace npuref::python
