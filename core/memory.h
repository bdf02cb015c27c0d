#pragma once

#include <cstdint>
#include <memory>

namespace npuref {

// Uninitialised, 64-byte aligned and never null. Throws Error at once for more than the machine's memory.
std::shared_ptr<void> allocate_bytes(std::int64_t size);

}  // namespace npuref
