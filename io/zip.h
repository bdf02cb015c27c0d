#pragma once

#include <memory>
#include <string>
#include <vector>

#include "npuref/io/mapped_file.h"

struct zip;

namespace npuref::io {

inline constexpr std::string_view kZipMagic = "PK\x03\x04";

// A ZIP file in memory, which is what .pt and .npz files are. Not for several threads at once. Throws Error.
class Zip {
 public:
  explicit Zip(Bytes file);

  std::vector<std::string> names() const;
  bool has(const std::string& name) const;
  Bytes read(const std::string& name) const;

 private:
  Bytes file_;
  std::shared_ptr<zip> archive_;
};

}  // namespace npuref::io
