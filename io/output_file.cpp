#include "npuref/io/output_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <random>

#include "npuref/core/error.h"

namespace npuref::io {
namespace {

namespace fs = std::filesystem;

constexpr mode_t kNewFileMode = 0666;

// Standard output or error, if that is the file described; else -1.
int standard_stream(const struct stat& file) {
  for (const int number : {STDOUT_FILENO, STDERR_FILENO}) {
    struct stat stream{};
    if (fstat(number, &stream) == 0 && stream.st_dev == file.st_dev && stream.st_ino == file.st_ino) {
      return number;
    }
  }
  return -1;
}

fs::path temporary_beside(const fs::path& target) {
  std::random_device random;
  return target.parent_path() / fmt::format(".npuref-{:08x}{:08x}.tmp", random(), random());
}

std::string proc_name(const Descriptor& file) { return fmt::format("/proc/self/fd/{}", file.get()); }

}  // namespace

bool is_written_in_place(const fs::path& path) {
  struct stat older{};
  // A loop of links counts too: opening it fails, and replaces nothing.
  if (stat(path.c_str(), &older) != 0) return errno != ENOENT;
  return !S_ISREG(older.st_mode) || standard_stream(older) >= 0;
}

fs::path past_links(fs::path path) {
  path = fs::absolute(path);
  std::error_code not_a_link;
  for (fs::path next = fs::read_symlink(path, not_a_link); !not_a_link;
       next = fs::read_symlink(path, not_a_link)) {
    path = path.parent_path() / next;
  }
  return path;
}

OutputFile::OutputFile(fs::path path) : path_(std::move(path)) {
  struct stat older{};
  const bool exists = stat(path_.c_str(), &older) == 0;
  if (!exists && (errno != ENOENT || !path_.has_filename())) fail();
  if (const int stream = exists ? standard_stream(older) : -1; stream >= 0) {
    std::fflush(nullptr);
    file_ = Descriptor(fcntl(stream, F_DUPFD_CLOEXEC, 0));
  } else if (exists && !S_ISREG(older.st_mode)) {
    file_ = Descriptor(open(path_.c_str(), O_WRONLY | O_CLOEXEC));
  } else {
    if (exists && access(path_.c_str(), W_OK) != 0) fail();
    target_ = past_links(path_);
    open_temporary();
    if (exists) fchmod(file_.get(), older.st_mode & 0777);
  }
  if (!file_) fail();
}

OutputFile::~OutputFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

// A nameless file leaves nothing behind even after a kill, but not every file system has them.
void OutputFile::open_temporary() {
  file_ = Descriptor(open(target_.parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, kNewFileMode));
  if (file_ && access(proc_name(file_).c_str(), F_OK) == 0) return;
  temporary_ = temporary_beside(target_);
  file_ = Descriptor(open(temporary_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, kNewFileMode));
  if (!file_) fail();
}

void OutputFile::write(std::span<const std::byte> bytes) {
  // A write past `ulimit -f` would otherwise kill us without a word.
  rlimit limit{};
  size_ += bytes.size();
  if (!target_.empty() && getrlimit(RLIMIT_FSIZE, &limit) == 0 && size_ > limit.rlim_cur) {
    errno = EFBIG;
    fail();
  }
  while (!bytes.empty()) {
    const ssize_t count = ::write(file_.get(), bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) fail();
    if (count > 0) bytes = bytes.subspan(count);
  }
}

void OutputFile::commit() {
  if (!target_.empty() && temporary_.empty()) {
    temporary_ = temporary_beside(target_);
    if (linkat(AT_FDCWD, proc_name(file_).c_str(), AT_FDCWD, temporary_.c_str(), AT_SYMLINK_FOLLOW) != 0)
      fail();
  }
  if (!file_.close()) fail();
  if (!target_.empty() && std::rename(temporary_.c_str(), target_.c_str()) != 0) fail();
  temporary_.clear();
}

void OutputFile::fail() const { throw_errno("cannot write " + path_.string()); }

void write_file(const fs::path& path, std::string_view text) {
  OutputFile file(path);
  file.write(text);
  file.commit();
}

void make_directories(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) throw Error(fmt::format("cannot make the directory {}: {}", path.string(), error.message()));
}

}  // namespace npuref::io
