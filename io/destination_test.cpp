#include "npuref/io/destination.h"

#include <numeric>

#include "npuref/io/case_file.h"
#include "npuref/io/folder_update.h"
#include "npuref/io/output_file.h"
#include "npuref/io/test_support.h"
#include "npuref/runtime/operators.h"

namespace npuref::io {
namespace {

namespace fs = std::filesystem;

class Destination : public testing::Test {
 protected:
  fs::path outputs(const std::string& name, const std::string& tensor) {
    write_outputs(directory_ / name, {{tensor, Tensor::zeros(DType::Int8, {1 << 16})}});
    return directory_ / name;
  }

  TemporaryDirectory directory_;
  FileKind kind_ = FileKind::outputs(operators());
};

TEST_F(Destination, OnlyItsOwnKindIsReplaced) {
  check_destination(outputs("got", "y"), kind_);
  EXPECT_REFUSED(check_destination(directory_ / "got", FileKind::html_report()), "not an HTML report");
  EXPECT_REFUSED(check_destination(directory_ / "got", FileKind::case_file()), "not a case file");
  EXPECT_REFUSED(check_destination(outputs("weights", "layer.0"), kind_), "not an output file");
  write_case(directory_ / "case", Call(get_operator("MhcPre")));
  check_destination(directory_ / "case", FileKind::case_file());
  EXPECT_REFUSED(check_destination(directory_ / "case", kind_), "not an output file");
  write_file(directory_ / "package.json", R"({"name": "npuref"})");
  EXPECT_REFUSED(check_destination(directory_ / "package.json", FileKind::json_report()), "left alone");

  write_file(directory_ / "empty", "");
  for (const fs::path& nothing_to_lose : {directory_ / "empty", directory_ / "new", fs::path("/dev/null")}) {
    check_destination(nothing_to_lose, kind_);
  }
}

TEST_F(Destination, AnInputIsKnownUnderAnyName) {
  const fs::path input = outputs("input", "y");
  fs::create_symlink("input", directory_ / "soft");
  fs::create_hard_link(input, directory_ / "hard");
  {
    const InputLog log;
    check_destination(input, kind_);
    check_destination(input, kind_);  // checking it made no input of it
    read_outputs(input);
    for (const char* name : {"input", "./input", "soft", "hard"}) {
      EXPECT_REFUSED(check_destination(directory_ / name, kind_), "is also an input");
    }
  }
  check_destination(input, kind_);
}

TEST_F(Destination, TwoOutputsNeedTwoFiles) {
  fs::create_symlink("a", directory_ / "link");
  check_distinct(std::vector<fs::path>{directory_ / "a", directory_ / "b", "/dev/null", "/dev/null"});
  EXPECT_REFUSED(check_distinct(std::vector{directory_ / "./a", directory_ / "link"}), "two outputs");
}

TEST_F(Destination, AnInputThatIsTruncatedMeanwhileGetsAMessage) {
  GTEST_FLAG_SET(death_test_style, "fast");
  const InputLog log;
  const Bytes bytes = map_file(outputs("input", "y"));
  InputLog::check_unchanged();
  fs::resize_file(directory_ / "input", 10);
  EXPECT_REFUSED(InputLog::check_unchanged(), "input was changed or truncated");
  EXPECT_EXIT(std::exit(std::accumulate(bytes.text().begin(), bytes.text().end(), 0) % 2),
              testing::ExitedWithCode(2), "input: it was truncated");
}

TEST_F(Destination, AFolderGainsAllOrNothing) {
  const auto update = [&](std::initializer_list<std::pair<const char*, const char*>> files) {
    FolderUpdate folder(directory_.path());
    for (const auto& file : files)
      folder.add(file.first, [&](const fs::path& path) { write_file(path, file.second); });
    folder.commit();
  };
  update({{"a", "1"}});
  update({{"a", "1"}, {"b", "2"}});
  EXPECT_REFUSED(update({{"c", "3"}, {"b", "4"}}), "b exists with other contents");
  EXPECT_EQ(std::distance(fs::directory_iterator(directory_.path()), {}), 2);
  EXPECT_EQ(map_file(directory_ / "b").text(), "2");
}

}  // namespace
}  // namespace npuref::io
