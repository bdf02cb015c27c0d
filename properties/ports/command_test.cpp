#include "npuref/properties/ports/command.h"

#include <gmock/gmock.h>

#include "npuref/io/output_file.h"
#include "npuref/io/temporary_directory.h"
#include "npuref/report/render.h"

namespace npuref::port {
namespace {

using testing::Contains;
using testing::HasSubstr;
using verify::Result;
using verify::Verdict;

const std::string kExample = verify::shell_command({EXAMPLE_PORT});

class CommandPort : public testing::Test {
 protected:
  static Result check(const Command& command, std::int64_t cases = 4, double shrink_seconds = 0) {
    return properties::check_port("NsaCompress", make_port(command),
                                  {.cases = cases, .shrink_seconds = shrink_seconds});
  }

  // A command that runs the script, in which $here is a folder of its own.
  std::string script(const std::string& body) const {
    const std::string path = directory_ / "a port.sh";
    io::write_file(path, "here=$(dirname \"$0\")\n" + body);
    return verify::shell_command({"sh", path});
  }

  static verify::Finding fault_of(const Command& command) {
    const Result result = check(command);
    EXPECT_EQ(result.verdict(), Verdict::Fail);
    return result.findings.at(0);
  }

 private:
  io::TemporaryDirectory directory_;
};

TEST_F(CommandPort, FindsAndShrinksTheExamplesTailFault) {
  const Result result = check({kExample, true}, 200, 60);
  ASSERT_EQ(result.verdict(), Verdict::Fail);
  EXPECT_EQ(result.outputs.at(0).shape, (Shape{1, 1, 80}));
  EXPECT_THAT(result.outputs[0].patterns, Contains(HasSubstr("a tail: only the last 16 of 80")));
}

TEST_F(CommandPort, PassesTheMendedExampleEitherWay) {
  for (const bool persistent : {false, true}) {
    const Result result = check({kExample + " --fixed", persistent}, 20);
    EXPECT_EQ(result.verdict(), Verdict::Pass);
    EXPECT_EQ(result.cases, 20);
  }
}

TEST_F(CommandPort, ReportsACrashWithTheEndOfTheLog) {
  for (const bool persistent : {false, true}) {
    const verify::Finding fault =
        fault_of({script("seq 100; echo out of UB >&2; kill -SEGV $$"), persistent});
    EXPECT_EQ(fault.property, "crash");
    EXPECT_THAT(fault.message, HasSubstr("signal 11"));
    EXPECT_THAT(fault.details, Contains(HasSubstr("out of UB")));
    EXPECT_LT(fault.details.size(), 20);
  }
}

TEST_F(CommandPort, ReportsAHang) {
  for (const bool persistent : {false, true})
    EXPECT_EQ(fault_of({script("sleep 100"), persistent, 0.1}).property, "hang");
}

TEST_F(CommandPort, DoesNotTakeAnEarlierOutputForThisOne) {
  const std::string once = "test -e \"$here/ran\" || " + kExample + " --fixed \"$@\"; touch \"$here/ran\"";
  const Result result = check({script(once)});
  EXPECT_EQ(result.verdict(), Verdict::Fail);
  EXPECT_THAT(report::to_text(result), HasSubstr("without writing its output"));
}

TEST_F(CommandPort, ReportsAMalformedOutputFile) {
  EXPECT_EQ(fault_of({script("echo nonsense > \"$2\"")}).property, "output_file");
}

TEST_F(CommandPort, ReadsRepliesAmongChatter) {
  const std::string server =
      "while read -r line; do echo ready; printf '[INFO] '; echo 'npuref: error no memory'; done";
  EXPECT_THAT(fault_of({script(server), true}).message, HasSubstr("error: no memory"));
}

TEST_F(CommandPort, StartsAServerAgainAfterItDies) {
  const std::string dying = "echo >> \"$here/starts\"; read -r line; wc -l < \"$here/starts\"; exit 3";
  const Result result = check({script(dying), true}, 4, 60);
  EXPECT_THAT(result.findings.at(0).message, HasSubstr("status 3"));
  EXPECT_NE(result.findings[0].details.at(0), "| 1");
}

// A persistent port that runs `before` ahead of each case, and `after` at the end.
std::string server_of(const std::string& before, const std::string& after = "") {
  return "while read -r case out; do\n" + before + "\n" + kExample +
         " --fixed \"$case\" \"$out\"; echo npuref: ok; done\n" + after;
}

TEST_F(CommandPort, ReportsACrashAtExit) {
  EXPECT_EQ(check({script(server_of("")), true}).verdict(), Verdict::Pass);
  EXPECT_THAT(fault_of({script(server_of("", "kill -SEGV $$")), true}).message,
              HasSubstr("after its input ended"));
}

TEST_F(CommandPort, SavesTheCallsThatLeadToAFailure) {
  const Command command{
      script(server_of("n=$((n + 1)); test $n = 3 && { echo npuref: error worn out; continue; }")), true};
  const io::TemporaryDirectory failures;
  properties::PortOptions options{.cases = 4, .failures = failures / "saved"};
  for (int run = 0; run < 2; ++run) {
    const Result result = properties::check_port("NsaCompress", make_port(command), options);
    EXPECT_EQ(result.findings.at(0).property, "state") << report::to_text(result);
    options.only_case = *std::filesystem::directory_iterator(options.failures);
  }
}

TEST_F(CommandPort, ReportsAChangedCaseFile) {
  const std::string scribble = "printf xx | dd of=\"$1\" bs=1 seek=$(($(wc -c < \"$1\") - 2)) conv=notrunc";
  EXPECT_EQ(fault_of({script(kExample + " --fixed \"$@\"; " + scribble)}).property, "input_changed");
}

TEST_F(CommandPort, AMistypedCommandIsNoVerdict) {
  for (const bool persistent : {false, true}) {
    for (const std::string& text : {std::string("sh no_such_port.sh"), std::string("env no-such-port"),
                                    script("echo no option $1; exit 2") + " --fsat"}) {
      const Result result = check({text, persistent});
      EXPECT_EQ(result.verdict(), Verdict::Error) << text;
      EXPECT_THAT(result.error, HasSubstr("mistyped"));
    }
  }
  EXPECT_EQ(fault_of({script("cat \"$2\" > /dev/null; echo $1 is out of memory; exit 1") + " npu"}).property,
            "crash");
}

TEST_F(CommandPort, CountsSkipsApart) {
  EXPECT_EQ(check({script("exit 77")}).verdict(), Verdict::Untested);
  EXPECT_EQ(check({script("while read -r line; do echo npuref: skip; done"), true}).verdict(),
            Verdict::Untested);
}

TEST_F(CommandPort, ACommandThatCannotRunIsNoVerdict) {
  EXPECT_EQ(check({"no-such-port"}).verdict(), Verdict::Error);
  for (const char* text : {"", "port | tee log", "port 'open", "port $(date)"})
    EXPECT_THROW(make_port({text}), Error) << text;
  EXPECT_THROW(make_port({"port", false, 0}), Error);
}

}  // namespace
}  // namespace npuref::port
