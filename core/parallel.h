#pragma once

#include <cstdint>
#include <functional>

namespace npuref {

// How many threads operators may use, for the whole process. 0 restores OpenMP's default.
void set_num_threads(int count);

// That limit, or 1 inside a caller's OpenMP region and in a forked child, where GNU OpenMP would hang.
int num_threads();

// Calls body(begin, end) on ranges that cover [0, count), from several threads if `count` exceeds `grain`.
// Ranges start at multiples of `grain` and are no longer, whatever the thread count, so results do not depend
// on it. `body` runs under StandardFloats. The first exception from `body` is rethrown.
void parallel_for(std::int64_t count, std::int64_t grain,
                  const std::function<void(std::int64_t begin, std::int64_t end)>& body);

}  // namespace npuref
