// The standard headers that shape functions count on CANN's headers to bring in. npuref precompiles this
// file, so it has a classic guard: compilers do not carry `#pragma once` through a precompiled header.
#ifndef NPUREF_PRELUDE_H_
#define NPUREF_PRELUDE_H_

#include <algorithm>
#include <array>
#include <cinttypes>
#include <climits>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <functional>
#include <iostream>
#include <limits>
#include <map>
#include <memory>
#include <numeric>
#include <set>
#include <sstream>
#include <string>
#include <type_traits>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#endif
