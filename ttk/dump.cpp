#include "npuref/ttk/dump.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "npuref/io/forms.h"
#include "npuref/io/tensor_file.h"
#include "npuref/io/text.h"
#include "npuref/runtime/run.h"
#include "npuref/ttk/case_name.h"
#include "npuref/ttk/replay.h"

namespace npuref::ttk {
namespace {

namespace fs = std::filesystem;
using Files = std::map<std::size_t, fs::path>;

constexpr auto kInfixes =
    std::to_array<std::string_view>({"", "_dyn", "_cst", "_bin", "_geir", "_const", "_dynamic", "_fail",
                                     "_fail_dyn", "_fail_cst", "_fail_bin"});

struct Slot {
  std::string run;  // the case and its mode
  std::string_view role;
  std::size_t number;
};

// CASE_dyn_input_0, and ACLNN's CASE_input_tensor_0.
std::optional<Slot> flat_slot(const std::vector<std::string_view>& parts) {
  const std::optional<std::size_t> number = io::parse_number<std::size_t>(parts.back());
  if (!number || parts.size() < 3) return std::nullopt;
  const auto role = parts.end() - (parts.end()[-2] == "tensor" ? 3 : 2);
  return Slot{fmt::to_string(fmt::join(parts.begin(), role, "_")), *role, *number};
}

// CASE/input_dyn_0_float16.
std::optional<Slot> nested_slot(const std::string& folder, const std::vector<std::string_view>& parts) {
  std::string run = folder;
  for (std::size_t i = 1; i < parts.size(); ++i) {
    if (const auto number = io::parse_number<std::size_t>(parts[i])) return Slot{run, parts[0], *number};
    run.append("_").append(parts[i]);
  }
  return std::nullopt;
}

Dump::Inputs take_inputs(Call& call, const Files& files) {
  bool changed = false;
  std::vector<std::string> missing;
  for (std::size_t index = 0; const InputSpec& input : call.signature().inputs) {
    if (input.cpu_only) continue;
    if (!call.has_input(input.name)) ++index;
    for (std::size_t member = 0; Tensor & tensor : call.list(input.name)) {
      const std::string name = member_name(input, member++);
      const auto file = files.find(index++);
      if (file == files.end()) {
        // The row's attributes give these values, and ACLNN passes them without a tensor.
        if (!input.shapes_outputs) missing.push_back(name);
        continue;
      }
      const Tensor saved = io::read_output_file(file->second, name, tensor);
      const Tensor dumped = io::at_place(
          file->second.string(), [&] { return io::retype(saved, tensor.dtype(), tensor.shape()).tensor; });
      changed |= !identical(dumped, tensor);
      tensor = dumped;
    }
  }
  if (!changed) return missing.empty() ? Dump::Inputs::TheCases : Dump::Inputs::NotDumped;
  if (!is_replayable(call.signature())) missing.emplace_back("those behind pointers");
  if (missing.empty()) return Dump::Inputs::TtksOwn;
  throw Error(fmt::format("TTK ran {} on inputs of its own, and its dump lacks {}", call.signature().name,
                          fmt::join(missing, ", ")));
}

// An output that the call does not produce is dumped all the same, unwritten.
NamedTensors read_outputs(const Call& call, const Files& files) {
  NamedTensors outputs;
  for (const auto& [name, type] : inferred_outputs(call)) {
    const auto file = files.find(output_position(call.signature(), name));
    if (file == files.end()) continue;
    Tensor dumped = io::read_output_file(file->second, name, type);
    // TTK fills flat buffers, and compares them flat.
    if (dumped.shape().size() == 1 && dumped.size() == type.size())
      dumped = dumped.reinterpreted(dumped.dtype(), type.shape());
    outputs.push_back({name, std::move(dumped)});
  }
  return outputs;
}

}  // namespace

std::vector<fs::path> dumped_files(const fs::path& directory) {
  std::error_code error;
  if (const fs::directory_iterator readable(directory, error); error) {
    throw Error(fmt::format("cannot read {}: {}", directory.string(), error.message()));
  }
  std::vector<fs::path> files;
  for (auto entry =
           fs::recursive_directory_iterator(directory, fs::directory_options::follow_directory_symlink |
                                                           fs::directory_options::skip_permission_denied);
       entry != fs::recursive_directory_iterator(); ++entry) {
    if (entry.depth() > 0 || entry->path().filename().string().starts_with('.'))
      entry.disable_recursion_pending();
    std::error_code broken_link;
    if (!entry->is_directory(broken_link)) files.push_back(entry->path());
  }
  std::ranges::sort(files);
  return files;
}

DumpDirectory::DumpDirectory(const fs::path& directory) {
  for (const fs::path& file : dumped_files(directory)) {
    const fs::path extension = file.extension();
    if (extension == ".bin" || extension == ".npy" || extension == ".pt") {
      index(fs::absolute(file).lexically_normal().parent_path().filename(), file);
    }
  }
}

void DumpDirectory::index(const std::string& folder, const fs::path& file) {
  const std::string stem = file.stem();
  const std::vector<std::string_view> parts = io::split(stem, '_');
  if (parts.empty()) return;
  const auto is_role = [](std::string_view word) {
    return word == "input" || word == "output" || word == "golden";
  };
  std::optional<Slot> slot = flat_slot(parts);
  if (!slot || !is_role(slot->role)) slot = nested_slot(folder, parts);
  if (!slot || !is_role(slot->role)) {
    if (stem.find("tiling_data") != std::string::npos) accounted_.insert(file);
    return;
  }
  // As in TTK, bin beats npy beats pt, which is the order in which they come. Replay data marks an absent
  // input with "none".
  const bool taken =
      slot->role != "golden" && parts.back() != "none" &&
      (slot->role == "input" ? inputs_ : outputs_)[slot->run].emplace(slot->number, file).second;
  if (!taken || slot->role == "input") accounted_.insert(file);
}

bool DumpDirectory::has_only_failures() const {
  return !outputs_.empty() && std::ranges::all_of(outputs_, [](const auto& run) {
    return std::ranges::any_of(kInfixes, [&](std::string_view infix) {
      return infix.starts_with("_fail") && run.first.ends_with(infix);
    });
  });
}

// Kernel mode dumps the inputs once, for all its modes.
const Files& DumpDirectory::inputs_for(const std::string& prefix, std::string_view infix) const {
  static const Files kNone;
  const std::string run = prefix + (infix.starts_with("_fail") ? "_fail" : "");
  for (const std::string& key : {prefix + std::string(infix), run + "_dyn", run}) {
    if (const auto found = inputs_.find(key); found != inputs_.end()) return found->second;
  }
  return kNone;
}

std::vector<Dump> DumpDirectory::read(const std::string& prefix, const Call& call) {
  std::vector<Dump> dumps;
  for (const std::string_view infix : kInfixes) {
    const auto outputs = outputs_.find(prefix + std::string(infix));
    if (outputs == outputs_.end()) continue;
    for (const auto& [number, file] : outputs->second) accounted_.insert(file);
    Dump& dump = dumps.emplace_back(Dump{std::string(infix.substr(infix.empty() ? 0 : 1)), call});
    dump.inputs = take_inputs(dump.call, inputs_for(prefix, infix));
    dump.outputs = read_outputs(dump.call, outputs->second);
  }
  return dumps;
}

// TTK names its dumps after the row, which may have a name that no file can.
std::vector<Dump> DumpDirectory::read(const std::string& name, const io::CaseFile& file) {
  std::vector<Dump> dumps = read(name, file.call);
  for (const char* key : {kDumpPrefixKey, kNameKey}) {
    const auto prefix = file.metadata.find(key);
    if (prefix == file.metadata.end()) continue;
    if (dumps.empty()) dumps = read(prefix->second, file.call);
    if (dumps.empty()) dumps = read(file_name_of(prefix->second), file.call);
  }
  return dumps;
}

}  // namespace npuref::ttk
