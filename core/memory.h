#pragma once

#include <cstdint>
#include <memory>

namespace npuref {

// Uninitialised, 64-byte aligned and never null. Throws Error at once for more than the machine's memory.
//
// The first touch of fresh memory costs more than most operators do, so a few large blocks are kept after use
// for the next call: at most 1 GiB, or a sixteenth of the machine's memory.
std::shared_ptr<void> allocate_bytes(std::int64_t size);

}  // namespace npuref
