#include "npuref/cli/case_writer.h"

#include "npuref/cli/terminal.h"
#include "npuref/runtime/run.h"

namespace npuref::cli {

CaseWriter::CaseWriter(const GenArguments& arguments) : folder_(arguments.directory) {
  if (arguments.ttk) replay_.emplace(folder_, selected_shard(arguments.selection));
}

void CaseWriter::write(const std::string& name, const Call& call, const io::Metadata& metadata,
                       NamedTensors expected) {
  if (expected.empty()) expected = run(call, Backend::Reference);
  folder_.add(name + ".safetensors",
              [&](const auto& path) { io::write_case(path, call, expected, metadata); });
  if (replay_) replay_->add(name, call, expected);
}

void CaseWriter::finish() {
  if (!replay_) return folder_.commit();
  folder_.commit([&] { replay_->write_csv(); });
  print(replay_->instructions());
}

}  // namespace npuref::cli
