#include <algorithm>

#include "npuref/cann/repository.h"
#include "npuref/cann/source_text.h"
#include "npuref/golden/python_golden.h"
#include "npuref/io/mapped_file.h"

namespace npuref::golden {
namespace {

namespace fs = std::filesystem;

bool registers_golden(std::string_view text) {
  return cann::mentions(text, "__golden__") || cann::mentions(text, "__spec__") ||
         text.find("TestSpec") != std::string_view::npos;
}

}  // namespace

Sources find_sources(const fs::path& file) {
  const auto is_python = [](const fs::path& path) {
    return path.extension() == ".py" && !path.filename().string().starts_with('_');
  };
  Sources sources;
  std::vector<fs::path> input_files;
  for (const fs::path& path : cann::operator_files(file, is_python, true)) {
    const io::Bytes bytes = io::map_file(path);
    // Kernel unit tests keep scripts of that name too, which write files when they are imported.
    const bool plain = path.filename() == "golden.py" && std::ranges::count(path, "ut") == 0;
    if (registers_golden(bytes.text())) {
      sources.files.push_back(path);
    } else if (plain) {
      sources.files.push_back(path);
      sources.plain_files.push_back(path);
    } else if (cann::mentions(bytes.text(), "__input__")) {
      input_files.push_back(path);
    }
  }
  if (!sources.files.empty())
    sources.files.insert(sources.files.end(), input_files.begin(), input_files.end());
  return sources;
}

Sources given_source(const fs::path& path) {
  Sources sources{.files = {fs::absolute(path)}};
  if (!registers_golden(io::map_file(path).text())) sources.plain_files = sources.files;
  return sources;
}

}  // namespace npuref::golden
