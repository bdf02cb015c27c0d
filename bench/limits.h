#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

// Loops that do nothing but meet one of the machine's limits, on all threads and the widest vectors.
namespace npuref::bench {

// Touches every cache line, in order.
void stream_read(std::span<const std::byte> bytes);

// Writes `to` from `from`, with stores that bypass the caches.
void stream_copy(std::span<const std::byte> from, std::span<std::byte> to);

// Independent float32 multiply-adds in registers, for a few milliseconds. Returns the count of operations.
double multiply_add();

}  // namespace npuref::bench
