#pragma once

#include "npuref/core/call.h"

// A row for AttentionWorkerCombine says nothing of the buffers that the device reaches through its context.
// For any other operator these functions do nothing.
namespace npuref::ttk {

// Adds token_data and token_info for one micro-batch, as placeholders, to a valid call.
void declare_token_buffers(Call& call);

// Marks every token as arrived, and replaces schedule_context with one that describes the buffers.
void schedule_token_buffers(Call& call);

}  // namespace npuref::ttk
