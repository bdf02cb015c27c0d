#include "npuref/ttk/dump.h"

#include <fmt/format.h>

#include <array>

#include "npuref/io/raw.h"
#include "npuref/io/tensor_file.h"
#include "npuref/io/text.h"
#include "npuref/runtime/run.h"
#include "npuref/ttk/replay.h"

namespace npuref::ttk {
namespace {

namespace fs = std::filesystem;
using Files = std::map<std::size_t, fs::path>;

constexpr auto kInfixes = std::to_array<std::string_view>(
    {"", "_dyn", "_cst", "_bin", "_geir", "_fail", "_fail_dyn", "_fail_cst", "_fail_bin"});

// As in TTK, bin beats npy beats pt, which is also their alphabetical order.
void index_file(std::map<std::string, Files>& index, std::string_view role, const fs::path& path) {
  const std::string stem = path.stem();
  const std::size_t at = stem.rfind(role);
  if (at == std::string::npos) return;
  if (const auto number = io::parse_number<std::size_t>(std::string_view(stem).substr(at + role.size()))) {
    fs::path& chosen = index[stem.substr(0, at)][*number];
    if (chosen.empty() || path.extension() < chosen.extension()) chosen = path;
  }
}

// Tells whether any input changed.
bool take_inputs(Call& call, const Files& files) {
  bool changed = false;
  for (std::size_t index = 0; const InputSpec& input : call.signature().inputs) {
    if (!call.has_input(input.name)) ++index;
    for (Tensor& tensor : call.list(input.name)) {
      const auto file = files.find(index++);
      if (file == files.end()) continue;
      const Tensor dumped = io::at_place(file->second.string(), [&] {
        return io::retype(io::read_output_file(file->second, input.name, tensor), tensor.dtype(),
                          tensor.shape());
      });
      changed |= !identical(dumped, tensor);
      tensor = dumped;
    }
  }
  return changed;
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

DumpDirectory::DumpDirectory(const fs::path& directory) {
  for (const fs::directory_entry& entry : fs::directory_iterator(directory)) {
    const fs::path extension = entry.path().extension();
    if (extension != ".bin" && extension != ".npy" && extension != ".pt") continue;
    index_file(inputs_, "_input_", entry.path());
    index_file(outputs_, "_output_", entry.path());
  }
}

// Kernel mode dumps the inputs once, for all its modes.
const Files& DumpDirectory::inputs_for(const std::string& case_name, std::string_view infix) const {
  static const Files kNone;
  const std::string run = case_name + (infix.starts_with("_fail") ? "_fail" : "");
  for (const std::string& prefix : {case_name + std::string(infix), run + "_dyn", run}) {
    if (const auto found = inputs_.find(prefix); found != inputs_.end()) return found->second;
  }
  return kNone;
}

std::vector<Dump> DumpDirectory::read(const std::string& case_name, const Call& call) const {
  std::vector<Dump> dumps;
  for (const std::string_view infix : kInfixes) {
    const auto outputs = outputs_.find(case_name + std::string(infix));
    if (outputs == outputs_.end()) continue;
    Dump& dump = dumps.emplace_back(Dump{std::string(infix.substr(infix.empty() ? 0 : 1)), call});
    dump.own_inputs = take_inputs(dump.call, inputs_for(case_name, infix));
    if (dump.own_inputs && !is_replayable(call.signature())) {
      throw Error(fmt::format("TTK ran {} on inputs of its own, and its dump lacks those behind pointers",
                              call.signature().name));
    }
    dump.outputs = read_outputs(dump.call, outputs->second);
  }
  return dumps;
}

}  // namespace npuref::ttk
