#pragma once

#include <algorithm>

#include "npuref/judge/zoo/style.h"

// Ports of the operators that complete the layers. They have fewer faults each than the first five.
namespace npuref::zoo {

// The port with each of its own faults. If it sums at all, also in every order and with each of `slips`.
template <class Fault, std::size_t kCount>
Specimens specimens_from(NamedTensors (*port)(const Call&, const Style&, Fault),
                         const NamedFault<Fault> (&faults)[kCount], std::initializer_list<Slip> slips = {}) {
  Specimens all;
  const auto add = [&](const auto& named, Style style, Fault fault) {
    all.push_back(specimen(named.name, named.kind, port, style, fault, named.cause));
  };
  for (const NamedStyle& named : styles()) {
    if (named.kind == Kind::Correct ? !std::empty(slips) : std::ranges::count(slips, named.style.slip) > 0)
      add(named, named.style, Fault::None);
  }
  for (const NamedFault<Fault>& named : faults) add(named, {}, named.fault);
  return all;
}

}  // namespace npuref::zoo
