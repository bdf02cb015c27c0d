#include "npuref/io/zip.h"

#include <fmt/format.h>
#include <zip.h>

#include <algorithm>

#include "npuref/core/memory.h"
#include "npuref/io/text.h"

namespace npuref::io {

Zip::Zip(Bytes file) : file_(std::move(file)) {
  zip_source_t* source = zip_source_buffer_create(file_.data.data(), file_.data.size(), 0, nullptr);
  if (source == nullptr) throw std::bad_alloc();
  zip_t* archive = zip_open_from_source(source, ZIP_RDONLY, nullptr);
  if (archive == nullptr) {
    zip_source_free(source);
    throw Error("the file is cut short or damaged");
  }
  archive_ = {archive, zip_discard};
}

std::vector<std::string> Zip::names() const {
  std::vector<std::string> names;
  for (zip_int64_t i = 0; i < zip_get_num_entries(archive_.get(), 0); ++i) {
    if (const char* name = zip_get_name(archive_.get(), i, 0)) names.emplace_back(name);
  }
  return names;
}

bool Zip::has(const std::string& name) const { return zip_name_locate(archive_.get(), name.c_str(), 0) >= 0; }

Bytes Zip::read(const std::string& name) const {
  zip_stat_t status;
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> member(zip_fopen(archive_.get(), name.c_str(), 0),
                                                                 zip_fclose);
  if (!member || zip_stat(archive_.get(), name.c_str(), 0, &status) != 0) {
    throw Error(fmt::format("cannot open {} in it: {}", excerpt(name), zip_strerror(archive_.get())));
  }
  // Asking for a byte too many makes the library reach the end, where it tests the checksum.
  const auto size = static_cast<std::int64_t>(std::min<std::uint64_t>(status.size, 1ULL << 62));
  const std::shared_ptr<void> memory = allocate_bytes(size + 1);
  auto* data = static_cast<std::byte*>(memory.get());
  if (zip_fread(member.get(), data, size) != size || zip_fread(member.get(), data + size, 1) != 0) {
    throw Error(fmt::format("{} in it is damaged", excerpt(name)));
  }
  return {{data, static_cast<std::size_t>(size)}, memory};
}

}  // namespace npuref::io
