#include "npuref/io/temporary_directory.h"

#include <cstdlib>

namespace npuref::io {
namespace {

namespace fs = std::filesystem;

fs::path default_parent() {
  const char* chosen = std::getenv("TMPDIR");
  return chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
}

fs::path make_directory_in(const fs::path& parent) {
  std::string name = fs::absolute(parent) / ".npuref-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw_errno("cannot make a temporary directory in " + parent.string());
  return name;
}

}  // namespace

TemporaryDirectory::TemporaryDirectory() : TemporaryDirectory(default_parent()) {}

// A child that is being killed at the same moment may add one last file; hence the second try.
TemporaryDirectory::TemporaryDirectory(const fs::path& parent)
    : path_(make_directory_in(parent)), guardian_(R"(rm -rf -- "$1" || rm -rf -- "$1")", path_) {}

TemporaryDirectory::~TemporaryDirectory() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace npuref::io
