#include "npuref/io/process.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <poll.h>
#include <sys/stat.h>

#include <csignal>
#include <thread>

#include "npuref/core/error.h"
#include "npuref/io/temporary_directory.h"

namespace npuref::io {
namespace {

using testing::HasSubstr;

std::vector<std::string> shell(const std::string& script, const std::string& argument = "") {
  return {"sh", "-c", script, "sh", argument};
}

// A named pipe that a grandchild holds open for as long as it lives.
class Grandchild {
 public:
  Grandchild() {
    mkfifo(path_.c_str(), 0600);
    reader_ = Descriptor(open(path_.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  }

  std::vector<std::string> command(const std::string& then) const {
    return shell(R"(exec 3>"$1"; sleep 600 & echo started; )" + then, path_);
  }
  bool ends() const {
    pollfd hang_up{reader_.get(), POLLIN, 0};
    return poll(&hang_up, 1, 20000) == 1;
  }

 private:
  TemporaryDirectory directory_;
  std::string path_ = directory_ / "pipe";
  Descriptor reader_;
};

TEST(Process, GivesStatusAndLog) {
  const Completed done =
      run_process(shell(R"(echo "$1" $WORD; echo err >&2; exit 3)", "a  $b"), kNever, {"WORD=c"});
  EXPECT_EQ(done.status.describe(), "exited with status 3");
  EXPECT_EQ(done.log, "a  $b c\nerr\n");
  EXPECT_TRUE(run_process({"cat"}).status.ok());
  EXPECT_THAT(run_process(shell("kill -s TERM $$")).status.describe(), HasSubstr("signal 15"));
}

TEST(Process, NamesAProgramThatCannotStart) {
  EXPECT_THAT([] { run_process({"/no/such/program"}); },
              testing::ThrowsMessage<Error>(HasSubstr("cannot start /no/such/program")));
}

TEST(Process, KeepsBothEndsOfAFlood) {
  const std::string log = run_process({"seq", "500000"}).log;
  EXPECT_LT(log.size(), 600000);
  EXPECT_THAT(log, testing::AllOf(testing::StartsWith("1\n2\n"), testing::EndsWith("\n500000\n")));
}

TEST(Process, Converses) {
  Process process(shell(R"(read line; echo "got $line"; echo note >&2; echo bye)"), {.converse = true});
  EXPECT_TRUE(process.write("one\n"));
  EXPECT_EQ(process.read_line(), "got one");
  EXPECT_EQ(process.read_line(), "bye");
  EXPECT_EQ(process.read_line(), std::nullopt);
  EXPECT_FALSE(process.write("two\n"));
  EXPECT_TRUE(process.wait().ok());
  EXPECT_EQ(process.take_log(), "note\n");
}

TEST(Process, ADeadlineEndsTheWholeGroup) {
  const Grandchild grandchild;
  Process process(grandchild.command("wait"), {.converse = true});
  ASSERT_EQ(process.read_line(), "started");
  const Deadline deadline = seconds_from_now(0.02);
  EXPECT_EQ(process.read_line(deadline), std::nullopt);
  EXPECT_TRUE(process.wait(deadline).timed_out);
  EXPECT_TRUE(grandchild.ends());
}

TEST(Process, DoesNotWaitForWhatTheChildLeftRunning) {
  const Grandchild grandchild;
  EXPECT_TRUE(run_process(grandchild.command("true")).status.ok());
  EXPECT_TRUE(grandchild.ends());
}

TEST(Process, NothingSurvivesOurBeingKilled) {
  const Grandchild grandchild;
  const TemporaryDirectory parent;
  const auto start_and_die = [&] {
    const TemporaryDirectory scratch(parent.path());
    Process process(grandchild.command("wait"), {.converse = true});
    process.read_line();
    raise(SIGKILL);
  };
  EXPECT_EXIT(start_and_die(), testing::KilledBySignal(SIGKILL), "");
  EXPECT_TRUE(grandchild.ends());
  for (int i = 0; i < 2000 && !std::filesystem::is_empty(parent.path()); ++i) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  EXPECT_TRUE(std::filesystem::is_empty(parent.path()));
}

}  // namespace
}  // namespace npuref::io
