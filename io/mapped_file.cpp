#include "npuref/io/mapped_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "npuref/core/error.h"
#include "npuref/core/memory.h"
#include "npuref/io/descriptor.h"

namespace npuref::io {
namespace {

Bytes read_stream(const Descriptor& file, const std::string& failure) {
  // Pages that are never touched cost nothing.
  const std::shared_ptr<void> memory = allocate_bytes(kMaxStreamBytes + 1);
  auto* data = static_cast<std::byte*>(memory.get());
  for (std::size_t size = 0; size <= kMaxStreamBytes;) {
    const ssize_t count = read(file.get(), data + size, kMaxStreamBytes + 1 - size);
    if (count == 0) return {{data, size}, memory};
    if (count < 0 && errno != EINTR) throw_errno(failure);
    if (count > 0) size += count;
  }
  throw Error(fmt::format("{}: a pipe or device may give at most {} MiB; save it as a file first", failure,
                          kMaxStreamBytes >> 20));
}

}  // namespace

Bytes map_file(const std::filesystem::path& path) {
  const std::string failure = "cannot read " + path.string();
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) throw_errno(failure);
  if (!S_ISREG(status.st_mode)) return read_stream(file, failure);

  const auto size = static_cast<std::size_t>(status.st_size);
  if (size == 0) return {};
  void* data = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (data == MAP_FAILED) throw_errno(failure);
  return {{static_cast<const std::byte*>(data), size},
          std::shared_ptr<void>(data, [size](void* mapping) { munmap(mapping, size); })};
}

}  // namespace npuref::io
