#include "npuref/io/mapped_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <map>
#include <mutex>
#include <tuple>

#include "npuref/core/error.h"
#include "npuref/core/memory.h"
#include "npuref/io/descriptor.h"

namespace npuref::io {
namespace {

using Identity = std::pair<dev_t, ino_t>;

Identity identity(const struct stat& file) { return {file.st_dev, file.st_ino}; }
auto version(const struct stat& file) {
  return std::tuple(file.st_size, file.st_mtim.tv_sec, file.st_mtim.tv_nsec);
}

struct Mapping {
  std::size_t size;
  std::string complaint;
};

struct Input {
  std::filesystem::path path;
  struct stat status;
};

struct Registry {
  std::mutex mutex;
  std::map<std::uintptr_t, Mapping, std::greater<>> mappings;
  struct sigaction earlier_handler{};
  int logs = 0;
  std::map<Identity, Input> inputs;
};

// Never destroyed: a mapping may outlive main().
Registry& registry() {
  static auto* const kRegistry = new Registry;
  return *kRegistry;
}

// Locking is safe here: the signal comes from reading a mapping, which no holder of the lock does.
void on_bus_error(int signal, siginfo_t* info, void* /*context*/) {
  const auto address = reinterpret_cast<std::uintptr_t>(info->si_addr);
  if (info->si_code == BUS_ADRERR) {
    const std::scoped_lock lock(registry().mutex);
    const auto found = registry().mappings.lower_bound(address);
    if (found != registry().mappings.end() && address - found->first < found->second.size) {
      std::ignore = write(STDERR_FILENO, found->second.complaint.data(), found->second.complaint.size());
      _exit(2);
    }
  }
  sigaction(signal, &registry().earlier_handler, nullptr);
  if (info->si_code <= 0) raise(signal);  // a fault comes again by itself, but a sent signal does not
}

std::shared_ptr<void> own_mapping(void* data, std::size_t size, const std::string& failure) {
  static std::once_flag installed;
  std::call_once(installed, [] {
    struct sigaction handler{};
    handler.sa_sigaction = on_bus_error;
    handler.sa_flags = SA_SIGINFO;
    sigaction(SIGBUS, &handler, &registry().earlier_handler);
  });
  const auto address = reinterpret_cast<std::uintptr_t>(data);
  std::shared_ptr<void> owner(data, [address, size](void* mapping) {
    const std::scoped_lock lock(registry().mutex);
    registry().mappings.erase(address);
    munmap(mapping, size);
  });
  const std::scoped_lock lock(registry().mutex);
  registry().mappings[address] = {size,
                                  "npuref: " + failure + ": it was truncated while it was being read\n"};
  return owner;
}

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

Bytes map(const std::filesystem::path& path, struct stat& status) {
  const std::string failure = "cannot read " + path.string();
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file || fstat(file.get(), &status) != 0) throw_errno(failure);
  if (!S_ISREG(status.st_mode)) return read_stream(file, failure);

  const auto size = static_cast<std::size_t>(status.st_size);
  if (size == 0) return {};
  void* data = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (data == MAP_FAILED) throw_errno(failure);
  return {{static_cast<const std::byte*>(data), size}, own_mapping(data, size, failure)};
}

}  // namespace

Bytes map_unlogged(const std::filesystem::path& path) {
  struct stat status{};
  return map(path, status);
}

Bytes map_file(const std::filesystem::path& path) {
  struct stat status{};
  Bytes bytes = map(path, status);
  const std::scoped_lock lock(registry().mutex);
  if (registry().logs > 0 && S_ISREG(status.st_mode)) registry().inputs[identity(status)] = {path, status};
  return bytes;
}

InputLog::InputLog() {
  const std::scoped_lock lock(registry().mutex);
  ++registry().logs;
}

InputLog::~InputLog() {
  const std::scoped_lock lock(registry().mutex);
  if (--registry().logs == 0) registry().inputs.clear();
}

bool InputLog::has_seen(const std::filesystem::path& path) {
  struct stat now{};
  if (stat(path.c_str(), &now) != 0) return false;
  const std::scoped_lock lock(registry().mutex);
  const auto found = registry().inputs.find(identity(now));
  // A deleted input's identity may have passed to a new file.
  return found != registry().inputs.end() && version(found->second.status) == version(now);
}

void InputLog::check_unchanged() {
  const std::scoped_lock lock(registry().mutex);
  for (const auto& [file, input] : registry().inputs) {
    struct stat now{};
    if (stat(input.path.c_str(), &now) == 0 && identity(now) == file &&
        version(now) != version(input.status)) {
      throw Error(input.path.string() + " was changed or truncated while it was being read");
    }
  }
}

}  // namespace npuref::io
