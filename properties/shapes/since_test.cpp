// The checker as a gate: only what a change broke may fail.
#include <nlohmann/json.hpp>

#include "npuref/io/process.h"
#include "npuref/properties/shapes/test_support.h"
#include "npuref/report/sarif.h"

namespace npuref::shape_check {
namespace {

class Since : public ShapeCheck {
 protected:
  void git(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), {"git", "-C", root_, "-c", "user.name=test", "-c",
                                         "user.email=test@example.org", "-c", "commit.gpgSign=false"});
    const io::Completed done = io::run_process(arguments);
    ASSERT_TRUE(done.status.ok()) << done.log;
  }

  void commit() const {
    if (!fs::exists(root_ / ".git/objects")) fs::remove_all(root_ / ".git");
    git({"init", "-q"});
    git({"add", "-A"});
    git({"commit", "-qm", "Earlier"});
  }

  verify::Report since(Options options = {}) const {
    options.paths = {root_};
    options.cases = 200;
    if (options.since.revision.empty()) options.since.revision = "HEAD";
    return check_shape_functions(options);
  }

  static std::vector<std::string> errors(const verify::Report& report) {
    std::vector<std::string> properties;
    for (const Finding& finding : report.results.at(0).findings) {
      if (finding.severity == Severity::Error) properties.push_back(finding.property);
    }
    return properties;
  }
};

using testing::Contains;
using testing::IsEmpty;

TEST_F(Since, NothingChangedPassesAndLeavesTheIndexAlone) {
  commit();
  put("README.md", "words");
  put(kFold, cann::read_source(root_ / kFold));
  const std::string index = cann::read_source(root_ / ".git/index");
  const verify::Report report = since();
  EXPECT_THAT(report.results, IsEmpty());
  EXPECT_EQ(report.exit_status(), 0);
  EXPECT_TRUE(cann::read_source(root_ / ".git/index") == index);
  EXPECT_REFUSED(since({.since = {"no-such-branch"}}), "no revision");
}

TEST_F(Since, AnOldFaultIsKnownAndHidesNoNewOneOfItsKind) {
  edit(kFold, "length == ge::UNKNOWN_DIM || ", "");
  commit();
  edit(kFold, "namespace ops {", "// A comment.\nnamespace ops {");
  const verify::Report commented = since({.strict = true});
  ASSERT_EQ(commented.results.size(), 1U);
  EXPECT_TRUE(commented.results[0].findings.at(0).known);
  EXPECT_EQ(commented.exit_status(), 0) << summary(commented.results[0]);

  edit(kFold, "y->AppendDim(size);",
       "y->AppendDim(size); if (index > 0 && y->GetDim(0) < 0) y->SetDim(0, 1);");
  EXPECT_THAT(errors(since()), Contains("dynamic_consistent"));
}

TEST_F(Since, AChangedResultFailsUnlessItIsAccepted) {
  commit();
  const std::int64_t line = edit(kFold, "y->AppendDim(size);", "y->AppendDim(size < 0 ? size : size + 1);");
  const verify::Report report = since();
  EXPECT_THAT(errors(report), testing::ElementsAre("result_unchanged"));
  EXPECT_EQ(since({.since = {"HEAD", true}}).exit_status(), 0);

  const auto first_in_sarif = [](const verify::Report& of) {
    return nlohmann::json::parse(report::to_sarif(of))["runs"][0]["results"][0];
  };
  const nlohmann::json result = first_in_sarif(report);
  EXPECT_EQ(result["level"], "error");
  EXPECT_EQ(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], kFold);
  EXPECT_EQ(result["locations"][0]["physicalLocation"]["region"]["startLine"], line);
  EXPECT_EQ(result["partialFingerprints"], first_in_sarif(since({.seed = 7}))["partialFingerprints"]);
}

TEST_F(Since, SeesHeadersHelpersAndDefaults) {
  put("common/inc/limit.h", "constexpr long kFewer = 0;\nlong HighestRank();\n");
  put("common/src/anything.cpp", "long HighestRank() { return 7; }\n");
  edit(kFold, "#include", "#include \"../../common/inc/limit.h\"\n#include");
  edit(kFold, "rank > kHighestRank", "rank > HighestRank() - kFewer");
  commit();
  const std::tuple<const char*, const char*, const char*> edits[] = {{"common/inc/limit.h", "= 0", "= 4"},
                                                                     {"common/src/anything.cpp", "7", "3"},
                                                                     {kFoldDef, "Int(-1)", "Int(0)"}};
  for (const auto& [file, from, to] : edits) {
    edit(file, from, to);
    const verify::Report report = since();
    ASSERT_EQ(report.results.size(), 1U) << file;
    EXPECT_THAT(errors(report), Contains("result_unchanged")) << file;
    edit(file, to, from);
  }
}

TEST_F(Since, FollowsAnOperatorThatMovedAndGainedAnAttribute) {
  edit(kFold, "step < 1", "step < 0");
  commit();
  edit(kFoldDef, "AICore()", "Attr(\"spare\").AttrType(OPTIONAL).Int(0);\nAICore()");
  fs::rename(root_ / "fold_windows", root_ / "folding");
  const verify::Report report = since();
  EXPECT_THAT(errors(report), IsEmpty()) << summary(report.results.at(0));
  EXPECT_TRUE(report.results.at(0).findings.at(0).known);
}

TEST_F(Since, AFixOfOneOfOurOperatorsPassesAndItsReversalFails) {
  edit(kQuant, "Ops::Base::CeilDiv(blocks, kScalesInPair)", "blocks");
  commit();
  git({"tag", "faulty"});
  fs::copy_file(fs::path(NPUREF_EXAMPLES "/sound") / kQuant, root_ / kQuant,
                fs::copy_options::overwrite_existing);
  EXPECT_EQ(since().exit_status(), 0);
  commit();
  git({"checkout", "-q", "faulty", "--", kQuant});
  EXPECT_THAT(errors(since()), Contains("shape_matches"));
}

TEST_F(Since, AGoldenSidesWithAFixAndAgainstItsReversal) {
  constexpr const char* kMean = "window_mean/op_host/window_mean_infershape.cpp";
  setenv("NPUREF_PYTHON", NPUREF_TEST_PYTHON, 1);
  fs::copy(NPUREF_EXAMPLES "/../cann/window_mean", root_ / "window_mean", fs::copy_options::recursive);
  edit(kMean, "window != 0", "window > 1");
  commit();
  edit(kMean, "namespace ops {", "// A comment.\nnamespace ops {");
  EXPECT_THAT(errors(since()), IsEmpty());
  edit(kMean, "window > 1", "window != 0");
  EXPECT_THAT(errors(since()), IsEmpty());
  EXPECT_THAT(errors(since({.golden = {.off = true}})), Contains("result_unchanged"));
  commit();
  edit(kMean, "window != 0", "window > 1");
  EXPECT_THAT(errors(since({.since = {"HEAD", true}})), Contains("shape_matches"));
}

}  // namespace
}  // namespace npuref::shape_check
