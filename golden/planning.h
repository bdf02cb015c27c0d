#pragma once

#include "npuref/golden/family.h"

// What a port's suite is told of the families of calls, and what users are.
namespace npuref::golden {

// The examples come first. Then each dtype and attribute value meets each alignment and each long dim.
cases::Plan plan_for(const std::vector<Family>& families);

std::vector<cases::EdgeClass> edge_classes(const Family& family);

// Fills in the inputs' shapes, such as "[A, 2*B, 3]", and adds to the summary what could not be varied.
void describe(const std::vector<Family>& families, Signature& signature);

}  // namespace npuref::golden
