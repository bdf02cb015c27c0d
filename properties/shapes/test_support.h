#pragma once

#include <algorithm>
#include <cstdlib>

#include "npuref/cann/source_text.h"
#include "npuref/io/output_file.h"
#include "npuref/io/test_support.h"
#include "npuref/properties/shapes/check.h"

namespace npuref::shape_check {

namespace fs = std::filesystem;
using testing::HasSubstr;
using verify::Finding;
using verify::Result;
using verify::Severity;
using verify::Verdict;

inline constexpr const char* kFold = "fold_windows/op_host/fold_windows_infershape.cpp";
inline constexpr const char* kFoldDef = "fold_windows/op_host/fold_windows_def.cpp";
inline constexpr const char* kQuant = "dynamic_mx_quant_infershape.cpp";

inline std::string summary(const Result& result) {
  std::string text = result.error;
  for (const Finding& finding : result.findings) text += "\n" + finding.message + ": " + finding.case_text;
  return text;
}

// A copy of the sound examples, to edit.
class ShapeCheck : public testing::Test {
 protected:
  void SetUp() override {
    setenv("NPUREF_CACHE_DIR", NPUREF_SCRATCH "/cache", 1);
    unsetenv("CXXFLAGS");
    unsetenv("CPATH");
    fs::remove_all(root_);
    fs::copy(NPUREF_EXAMPLES "/sound", root_, fs::copy_options::recursive);
    put(".git/HEAD", "");
  }

  void put(const fs::path& file, const std::string& text) const {
    io::make_directories((root_ / file).parent_path());
    io::write_file(root_ / file, text);
  }

  // Gives the line of the edit.
  std::int64_t edit(const char* file, const std::string& from, const std::string& to) const {
    std::string text = cann::read_source(root_ / file);
    const std::size_t at = text.find(from);
    put(file, text.replace(at, from.size(), to));
    return std::ranges::count(text.substr(0, at), '\n') + 1;
  }

  // FoldWindows with another body, in which c is the context, and x, size and y are shapes.
  void put_function(const std::string& body, const std::string& more = "") const {
    put(kFold,
        "#include <mutex>\n#include \"infershape_broadcast_util.h\"\n#include "
        "\"register/op_impl_registry.h\"\nusing namespace Ops::Base;\n"
        "static ge::graphStatus Infer(gert::InferShapeContext* c) {\n"
        "  auto x = c->GetInputShape(0), size = c->GetInputShape(1);\n  auto y = c->GetOutputShape(0);\n" +
            body + "\n  return 0;\n}\nIMPL_OP(FoldWindows).InferShape(Infer)" + more + ";\n");
  }

  Result check(const char* file, Options options = {}) const {
    options.paths = {root_ / file};
    options.cases = 400;
    return check_shape_functions(options).results.at(0);
  }

  // Always the same place, so that what a test leaves unedited is compiled only once.
  fs::path root_ = fs::canonical(NPUREF_SCRATCH) / "my ops";
};

}  // namespace npuref::shape_check
