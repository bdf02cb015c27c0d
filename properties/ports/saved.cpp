#include "npuref/properties/ports/saved.h"

#include <fmt/format.h>

#include <algorithm>

#include "npuref/core/error.h"
#include "npuref/io/case_file.h"
#include "npuref/io/destination.h"
#include "npuref/io/output_file.h"
#include "npuref/io/temporary_directory.h"
#include "npuref/io/text.h"
#include "npuref/properties/ports/state.h"
#include "npuref/runtime/run.h"

namespace npuref::port {
namespace {

namespace fs = std::filesystem;

// With the chip in it, as one chip's cases may be beyond another.
std::string prefix_for(const Operator& op, Soc soc) {
  return fmt::format("{}_{}_", snake_case(op.name()), to_string(soc));
}

// Each earlier call is a whole case, with this before the names of its tensors and metadata.
std::string prefix_of_call(std::size_t number) { return fmt::format("{}{}.", io::kEarlierPrefix, number); }

io::TensorFile take_part(io::TensorFile& file, const std::string& prefix) {
  io::TensorFile part;
  std::erase_if(file.tensors, [&](const NamedTensor& entry) {
    if (entry.name.starts_with(prefix))
      part.tensors.push_back({entry.name.substr(prefix.size()), entry.tensor});
    return entry.name.starts_with(prefix);
  });
  for (const auto& [key, value] : file.metadata) {
    if (key.starts_with(prefix)) part.metadata[key.substr(prefix.size())] = value;
  }
  return part;
}

void add_part(io::TensorFile& file, const std::string& prefix, const Call& call,
              const NamedTensors& expected = {}) {
  const io::TemporaryDirectory directory;
  io::write_case(directory / "case", call, expected);
  const io::TensorFile part = io::read_safetensors(directory / "case");
  for (const auto& [name, tensor] : part.tensors) file.tensors.push_back({prefix + name, tensor.clone()});
  for (const auto& [key, value] : part.metadata) file.metadata[prefix + key] = value;
}

Step step_of(io::TensorFile file, const Operator& op) {
  const auto only_ours = [ours = &op](std::string_view name) -> const Operator& {
    if (!same_name(name, ours->name()))
      throw Error(fmt::format("it is a case of {}, not of {}", name, ours->name()));
    return *ours;
  };
  Call call = io::to_case(std::move(file), only_ours).call;
  validate_for_run(call);
  return {{std::move(call), cases::Pattern::Ones}, true};
}

}  // namespace

std::vector<fs::path> saved_files(const fs::path& folder, const Operator& op, Soc soc) {
  std::vector<fs::path> files;
  if (folder.empty()) return files;
  std::error_code error;
  for (const fs::path& file : fs::directory_iterator(folder, error)) {
    if (file.extension() == ".safetensors" && file.filename().string().starts_with(prefix_for(op, soc)))
      files.push_back(file);
  }
  if (error && error != std::errc::no_such_file_or_directory)
    throw Error(fmt::format("cannot read the saved failures in {}: {}", folder.string(), error.message()));
  std::ranges::sort(files);
  return files;
}

Saved read_saved(const fs::path& file, const Operator& op) {
  io::TensorFile stored = io::read_safetensors(file);
  return io::at_place(file.string(), [&] {
    std::vector<Step> earlier;
    while (stored.metadata.contains(prefix_of_call(earlier.size()) + "op")) {
      earlier.push_back(step_of(take_part(stored, prefix_of_call(earlier.size())), op));
    }
    Saved saved{std::move(earlier), step_of(stored, op), stored.metadata["finding"] == kState};
    if (stored.metadata.contains("manner")) saved.step.manner = parse_manner(stored.metadata["manner"]);
    return saved;
  });
}

fs::path save(const fs::path& folder, const Outcome& outcome) {
  const Call call = outcome.step.call();
  std::string identity = outcome.step.identity();
  // A case from a file, or a part of one, differs from another in nothing but its data.
  for (const NamedTensor& input : outcome.step.has_data ? call.named_inputs() : NamedTensors{}) {
    identity.append(input.tensor.as<char>().data(), input.tensor.bytes().size());
  }
  io::TensorFile stored;
  add_part(stored, "", call, run(call, Backend::Reference));
  for (std::size_t number = 0; const Step& step : outcome.earlier) {
    add_part(stored, prefix_of_call(number++), step.call());
    identity += step.identity();
  }
  if (outcome.step.manner != Manner::Plain) stored.metadata["manner"] = to_string(outcome.step.manner);
  if (outcome.error_of(kState) != nullptr) stored.metadata["finding"] = kState;
  fs::path file = folder / fmt::format("{}{:08x}.safetensors", prefix_for(call.op(), call.soc()),
                                       cases::Random(0, identity, 0).next() >> 32);
  io::make_directories(folder);
  io::check_destination(file, io::FileKind::case_file());
  io::write_safetensors(file, stored);
  return file;
}

}  // namespace npuref::port
