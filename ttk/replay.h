#pragma once

#include <filesystem>
#include <string>

#include "npuref/core/call.h"

// What TTK needs to run our cases: a CSV in Kernel form, and a directory of data for each of its rows.
namespace npuref::ttk {

std::string csv_header();
std::string csv_row(const std::string& name, const Call& call);

// Writes ROOT/NAME whole or not at all, in place of an earlier replay directory. Throws Error if anything
// else is there. `name` must be fit for a file name.
void write_replay_directory(const std::filesystem::path& root, const std::string& name, const Call& call,
                            const NamedTensors& expected);

// False if the device reaches some inputs through pointers, which no file can set.
bool is_replayable(const Signature& signature);

}  // namespace npuref::ttk
