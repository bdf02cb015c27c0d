#pragma once

#include <cstdlib>
#include <filesystem>

#include "npuref/cann/source_text.h"
#include "npuref/io/output_file.h"
#include "npuref/io/test_support.h"

namespace npuref::golden {

// A copy of the example of a CANN folder, to edit.
class ExampleFolder : public testing::Test {
 protected:
  void SetUp() override {
    setenv("NPUREF_CACHE_DIR", NPUREF_GOLDEN_SCRATCH "/cache", 1);
    setenv("NPUREF_PYTHON", NPUREF_TEST_PYTHON, 1);
    unsetenv("CXXFLAGS");
    std::filesystem::remove_all(root_);
    std::filesystem::copy(NPUREF_EXAMPLE_FOLDER, root_, std::filesystem::copy_options::recursive);
    io::make_directories(root_ / ".git");
  }

  void edit(const char* file, const std::string& from, const std::string& to) const {
    std::string text = cann::read_source(root_ / file);
    io::write_file(root_ / file, text.replace(text.find(from), from.size(), to));
  }

  std::filesystem::path root_ = std::filesystem::canonical(NPUREF_GOLDEN_SCRATCH) / "window mean";
};

}  // namespace npuref::golden
