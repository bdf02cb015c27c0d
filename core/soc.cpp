#include "npuref/core/soc.h"

#include <string>

#include "npuref/core/error.h"
#include "npuref/core/signature.h"

namespace npuref {

std::string_view to_string(Soc soc) {
  if (soc == Soc::Any) return "any";
  return soc == Soc::Ascend950 ? "ascend950" : "ascend910b";
}

Soc parse_soc(std::string_view name) {
  for (const Soc soc : {Soc::Any, Soc::Ascend950, Soc::Ascend910B}) {
    if (same_name(to_string(soc), name) || same_name(to_string(soc), "ascend" + std::string(name)))
      return soc;
  }
  throw Error("soc is '" + std::string(name) + "'; it must be ascend950, ascend910b or any");
}

}  // namespace npuref
