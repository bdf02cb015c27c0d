#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "npuref/core/finding.h"
#include "npuref/properties/ports/invocation.h"

// Lays a call out in memory for a port, and sees afterwards what the port did to that memory.
namespace npuref::port {

// How a port is called.
enum class Manner {
  Plain,
  Guarded,   // dense inputs with poison around them
  Offset,    // the same, but a row further into their storage, as x[1:] is
  FirstDim,  // gaps between the slices along dim 0, as in one part of a fused projection
  Rows,      // gaps between the rows, as in x[..., :n]
  Transposed,
  Spaced,   // every other element, as in x[..., ::2]
  Out,      // poisoned `out` tensors between guard zones
  InPlace,  // an `out` tensor is an input of the same type
};

// The word by which saved failures record it; parse_manner() throws Error for others.
std::string_view to_string(Manner manner);
Manner parse_manner(std::string_view word);
// "with transposed inputs"
std::string_view describe(Manner manner);

bool is_possible(const properties::Callee& callee, Manner manner);
bool is_strided(Manner manner);

// Whether the device changes the input itself, for which the CPU has the output NAME_out.
bool is_updated_in_place(const Signature& signature, const InputSpec& input);

class Staged {
 public:
  // With `only`, other inputs are plain. The port gets copies, in the memory of `recycled` where that fits
  // and the port has let go of it, as a framework's allocator would arrange.
  Staged(const Call& call, Manner manner, std::string_view only = {},
         std::vector<std::vector<properties::View>> recycled = {});

  properties::Invocation& invocation() { return invocation_; }
  // False if the manner changes nothing for this call.
  bool is_special() const { return is_special_; }

  // What to judge, given what the port returned.
  NamedTensors outputs(NamedTensors returned) const;
  // Inputs that the port changed, and guard zones that it wrote to.
  std::vector<verify::Finding> damage() const;

 private:
  void add_out();

  Call original_;
  Manner manner_;
  properties::Invocation invocation_;
  const void* shared_ = nullptr;  // the storage that an input shares with an output
  bool is_special_ = false;
};

}  // namespace npuref::port
