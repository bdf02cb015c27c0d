#pragma once

#include <filesystem>
#include <span>
#include <string_view>
#include <vector>

#include "npuref/cann/cache.h"

namespace npuref::cann {

struct KitFile {
  std::string_view path;  // below infer/cann
  std::string_view text;
};

std::span<const KitFile> kit_files();

// The stand-in headers and the host's sources, unpacked. Each directory is named by its contents.
struct Kit {
  explicit Kit(Cache& cache);

  // CANN's headers go by several spellings, which these directories provide between them.
  std::vector<std::filesystem::path> include_dirs() const;

  std::filesystem::path standin;
  std::filesystem::path host;
};

}  // namespace npuref::cann
