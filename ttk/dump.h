#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "npuref/io/case_file.h"

namespace npuref::ttk {

// One run of one case, as TTK dumped it.
struct Dump {
  enum class Inputs { NotDumped, TheCases, TtksOwn };

  std::string mode;  // such as "dyn" or "fail_cst"; empty in ACLNN mode
  Call call;         // the case, with the inputs that the device saw if they were dumped
  Inputs inputs = Inputs::NotDumped;
  NamedTensors outputs;
};

// The files that TTK's --dump and --dump-on-fail write: CASE[_fail][_dyn]_{input,output}_N.EXT, or in later
// versions CASE/{input,output}[_dyn]_N_DTYPE.EXT.
class DumpDirectory {
 public:
  explicit DumpDirectory(const std::filesystem::path& directory);

  // One dump for each mode that has an output. `name` is the case file's. Throws Error for a file that cannot
  // be read.
  std::vector<Dump> read(const std::string& name, const io::CaseFile& file);

  // Whether there are dumps, and --dump-on-fail wrote them all.
  bool has_only_failures() const;
  // Whether the file is an input, a golden or the like, or an output that read() has been asked for.
  bool accounts_for(const std::filesystem::path& file) const { return accounted_.contains(file); }

 private:
  using Files = std::map<std::size_t, std::filesystem::path>;

  void index(const std::string& folder, const std::filesystem::path& file);
  const Files& inputs_for(const std::string& prefix, std::string_view infix) const;
  std::vector<Dump> read(const std::string& prefix, const Call& call);

  std::map<std::string, Files> inputs_;  // by case and mode, as in "CASE_dyn"
  std::map<std::string, Files> outputs_;
  std::set<std::filesystem::path> accounted_;
};

// The files in a directory and in those directly below it, in order.
std::vector<std::filesystem::path> dumped_files(const std::filesystem::path& directory);

}  // namespace npuref::ttk
