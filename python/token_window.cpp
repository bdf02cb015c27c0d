#include "npuref/python/token_window.h"

#include <fmt/format.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "npuref/runtime/token_window.h"

namespace npuref::python {
namespace {

// `known` has the address and size of each block of memory that the caller owns and keeps alive.
nb::list run_on_window(BoundCall& bound, const std::vector<std::pair<std::uintptr_t, std::uint64_t>>& known,
                       std::string_view soc) {
  infer(bound.call());
  attach_token_window(bound.call(), [&](std::string_view, std::uint64_t address, std::uint64_t bytes) {
    for (const auto& [start, size] : known) {
      if (address >= start && bytes <= size && address - start <= size - bytes)
        return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
    }
    throw Error(
        fmt::format("no live tensor from .npu() or register_memory() has {} bytes at {:#x}", bytes, address));
  });
  bound.require_soc(soc);
  const nb::list results = bound.run(nb::none(), Backend::Kernels);
  std::vector<Tensor> outputs;
  for (const nb::handle result : results)
    outputs.push_back(result.is_none() ? Tensor() : Array::from(result).read());
  advance_schedule(bound.call(), outputs);
  return results;
}

}  // namespace

void bind_token_window(nb::class_<BoundCall>& call_class) { call_class.def("run_on_window", run_on_window); }

}  // namespace npuref::python
