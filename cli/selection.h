#pragma once

#include <span>

#include "npuref/cases/choices.h"
#include "npuref/cli/commands.h"
#include "npuref/runtime/operators.h"

// From the command line's words to what they stand for.
namespace npuref::cli {

// Those named; or all that the named chip has. Throws Error if it lacks a named one.
std::vector<const Operator*> selected_operators(const Selection& selection);

// The named chip, else the operator's first.
Soc selected_chip(const Selection& selection, const Operator& op);

cases::Shard selected_shard(const Selection& selection);

// An operator's name or a case file, then NAME=VALUE words. `soc`, unless empty, replaces the case's chip.
Call call_from(std::span<const std::string> words, const std::string& soc);

}  // namespace npuref::cli
