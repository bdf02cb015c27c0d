#include "npuref/io/output_file.h"

#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "npuref/core/error.h"
#include "npuref/io/mapped_file.h"
#include "npuref/io/temporary_directory.h"

namespace npuref::io {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::ExitedWithCode;
using testing::HasSubstr;
using testing::ThrowsMessage;

class OutputFileTest : public testing::Test {
 protected:
  void SetUp() override { write_file(file_, "old"); }

  static std::string contents(const fs::path& path) { return std::string(map_file(path).text()); }
  void expect_untouched() const {
    EXPECT_EQ(contents(file_), "old");
    EXPECT_THAT(std::vector<fs::path>(fs::directory_iterator(directory_.path()), {}), ElementsAre(file_));
  }
  [[noreturn]] void exit_with_error_of_writing(std::string_view text) const {
    try {
      write_file(file_, text);
    } catch (const Error& error) {
      std::fputs(error.what(), stderr);
      _exit(2);
    }
    _exit(0);
  }

  TemporaryDirectory directory_;
  fs::path file_ = directory_ / "file";
};

TEST_F(OutputFileTest, ReplacesOnlyOnCommitAndKeepsPermissions) {
  fs::permissions(file_, fs::perms::owner_all);
  OutputFile output(file_);
  output.write("new");
  EXPECT_EQ(contents(file_), "old");
  output.commit();
  EXPECT_EQ(contents(file_), "new");
  EXPECT_EQ(fs::status(file_).permissions(), fs::perms::owner_all);
}

TEST_F(OutputFileTest, AnAbandonedFileLeavesNothing) {
  OutputFile(file_).write("new");
  expect_untouched();
}

TEST_F(OutputFileTest, AKilledWriterLeavesTheOldFile) {
  const auto die_writing = [&] {
    OutputFile output(file_);
    output.write("new");
    raise(SIGKILL);
  };
  EXPECT_EXIT(die_writing(), testing::KilledBySignal(SIGKILL), "");
  EXPECT_EQ(contents(file_), "old");
}

TEST_F(OutputFileTest, RunningOutOfSpaceLeavesNothing) {
  const auto write_too_much = [&] {
    const rlimit limit{4096, 4096};
    setrlimit(RLIMIT_FSIZE, &limit);
    exit_with_error_of_writing(std::string(10000, 'x'));
  };
  EXPECT_EXIT(write_too_much(), ExitedWithCode(2), "cannot write .*file: File too large");
  expect_untouched();
}

TEST_F(OutputFileTest, AReadOnlyDirectoryIsNamed) {
  const auto write_unprivileged = [&] {
    constexpr uid_t kNobody = 65534;
    if (geteuid() == 0 && setuid(kNobody) != 0) _exit(3);
    exit_with_error_of_writing("new");
  };
  chmod(file_.c_str(), 0666);
  chmod(directory_.path().c_str(), 0555);
  EXPECT_EXIT(write_unprivileged(), ExitedWithCode(2), "cannot write .*file: Permission denied");
  chmod(directory_.path().c_str(), 0700);
  expect_untouched();
}

TEST_F(OutputFileTest, WritesThroughLinks) {
  for (const char* target : {"file", "not yet there"}) {
    fs::create_symlink(target, directory_ / "link");
    write_file(directory_ / "link", "new");
    EXPECT_TRUE(fs::is_symlink(directory_ / "link"));
    EXPECT_EQ(contents(directory_ / target), "new");
    fs::remove(directory_ / "link");
  }
}

TEST_F(OutputFileTest, WritesPipesAndStandardOutputInPlace) {
  Pipe pipe;
  write_file("/dev/fd/" + std::to_string(pipe.writer.get()), "piped");
  pipe.writer.close();
  EXPECT_EQ(contents("/dev/fd/" + std::to_string(pipe.reader.get())), "piped");

  testing::internal::CaptureStdout();
  std::fputs("before ", stdout);
  write_file("/dev/stdout", "after");
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "before after");
}

TEST_F(OutputFileTest, ErrorsNameThePathAndTheCause) {
  EXPECT_THAT([&] { write_file(directory_.path(), ""); }, ThrowsMessage<Error>(HasSubstr("Is a directory")));
  EXPECT_THAT([&] { write_file(directory_ / "a/b", ""); },
              ThrowsMessage<Error>(HasSubstr("a/b: No such file")));
  EXPECT_THAT([&] { map_file(directory_ / "a"); }, ThrowsMessage<Error>(HasSubstr("a: No such file")));
  EXPECT_THAT([&] { map_file("/dev/zero"); }, ThrowsMessage<Error>(HasSubstr("at most 256 MiB")));
  EXPECT_THAT([&] { map_file(directory_.path()); }, ThrowsMessage<Error>(HasSubstr("Is a directory")));
  EXPECT_THAT([&] { make_directories(file_ / "a"); }, ThrowsMessage<Error>(HasSubstr("Not a directory")));
}

}  // namespace
}  // namespace npuref::io
