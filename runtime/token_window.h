#pragma once

#include <functional>
#include <span>

#include "npuref/core/call.h"

// AttentionWorkerCombine as the device runs it: the tokens and their flags lie at addresses in the schedule
// context, and the schedule advances in place.
namespace npuref {

// Gives the memory at `address` if the caller is known to own `bytes` there. Else throws Error naming `what`.
using FollowAddress = std::function<void*(std::string_view what, std::uint64_t address, std::uint64_t bytes)>;

// Sets token_data, and token_info if the call needs it, to views of that memory. The call must have passed
// infer(), and its schedule_context must have data.
void attach_token_window(Call& call, const FollowAddress& follow);

// After the call has run, makes the device's changes in its inputs' memory, and says if there are any. The
// flags of other micro-batches, which another thread may be setting, are not written.
bool advance_schedule(Call& call, std::span<const Tensor> outputs);

}  // namespace npuref
