#pragma once

#include <filesystem>
#include <set>
#include <string>

#include "npuref/cann/includes.h"
#include "npuref/io/temporary_directory.h"

namespace npuref::cann {

// A git revision, beside the work tree. Neither the work tree nor its index is written.
class Revision {
 public:
  // `inside` is any path in the work tree. Throws Error if there is none, or no such revision.
  Revision(const std::filesystem::path& inside, const std::string& name);

  const Relocation& relocation() const { return relocation_; }

  // The work tree's paths that were edited, added or removed since, whether committed or not.
  const std::set<std::filesystem::path>& changed() const { return changed_; }

  // Where the revision has the file, in the copy, allowing for a move; empty if the file is new.
  std::filesystem::path earlier(const std::filesystem::path& file) const;

  // The copy holds only the changed files until this links the others in.
  void complete_copy() const { link_unchanged(relocation_.original); }

 private:
  std::string git(const std::filesystem::path& directory, const std::vector<std::string>& arguments,
                  const std::string& input = "") const;
  void add_changes(const std::filesystem::path& top, const std::string& commit);
  void link_unchanged(const std::filesystem::path& directory) const;

  io::TemporaryDirectory scratch_;
  std::vector<std::string> environment_;
  Relocation relocation_;
  std::set<std::filesystem::path> changed_;
};

}  // namespace npuref::cann
