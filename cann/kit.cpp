#include "npuref/cann/kit.h"

#include "npuref/io/output_file.h"

namespace npuref::cann {
namespace {

namespace fs = std::filesystem;

fs::path unpack(Cache& cache, const std::string& folder) {
  std::vector<KitFile> files;
  Key key;
  for (const KitFile& file : kit_files()) {
    if (!file.path.starts_with(folder + "/")) continue;
    files.push_back({file.path.substr(folder.size() + 1), file.text});
    key.add(file.path).add(file.text);
  }
  return cache.get(folder + "-" + key.text(), [&](const fs::path& directory) {
    for (const KitFile& file : files) {
      io::make_directories((directory / file.path).parent_path());
      io::write_file(directory / file.path, file.text);
    }
  });
}

}  // namespace

Kit::Kit(Cache& cache) : standin(unpack(cache, "standin")), host(unpack(cache, "host")) {}

std::vector<fs::path> Kit::include_dirs() const {
  return {standin, standin / "exe_graph", standin / "op_common", standin / "op_common/op_host"};
}

}  // namespace npuref::cann
