#pragma once

#include <functional>
#include <string>
#include <vector>

#include "npuref/cases/recipe.h"
#include "npuref/core/finding.h"

namespace npuref::cases {

// One generated case, as every property gets it.
struct Trial {
  Recipe recipe;
  Call call;              // with data
  NamedTensors realized;  // by the reference
};

// What must hold of every trial. It throws verify::Failure where it does not.
struct Property {
  std::string name;
  std::function<void(const Trial&, Choices&)> check;
};

// An operator's own properties. They relate its results to each other, so they would see a fault that the
// reference and the kernel share.
struct Laws {
  std::vector<Property> properties;
};

}  // namespace npuref::cases
