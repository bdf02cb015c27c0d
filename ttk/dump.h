#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "npuref/core/call.h"

namespace npuref::ttk {

// One run of one case, as TTK dumped it.
struct Dump {
  std::string mode;  // such as "dyn" or "fail_cst"; empty in ACLNN mode
  Call call;         // the case, with the inputs that the device saw
  bool own_inputs;   // whether those differ from the case's, as when TTK drew its own
  NamedTensors outputs;
};

// The files that TTK's --dump and --dump-on-fail write: CASE[_fail][_dyn]_{input,output}_N.{bin,npy}.
class DumpDirectory {
 public:
  explicit DumpDirectory(const std::filesystem::path& directory);

  // One dump for each mode that has an output. Throws Error for a file that cannot be read.
  std::vector<Dump> read(const std::string& case_name, const Call& call) const;

 private:
  using Files = std::map<std::size_t, std::filesystem::path>;

  const Files& inputs_for(const std::string& case_name, std::string_view mode) const;

  std::map<std::string, Files> inputs_;  // by what comes before "_input_N"
  std::map<std::string, Files> outputs_;
};

}  // namespace npuref::ttk
