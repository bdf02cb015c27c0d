#include "npuref/report/render.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <pugixml.hpp>

#include "npuref/infer/inference.h"
#include "npuref/judge/symptoms.h"
#include "npuref/runtime/operators.h"

namespace npuref::report {
namespace {

using testing::HasSubstr;
using testing::Not;
using verify::Report;
using verify::Result;
using verify::Verdict;
using Weight = verify::Unjudged::Weight;

Result failure(const std::string& text) {
  Call call(get_operator("NsaCompress"));
  call.set_input("input", Tensor::placeholder(DType::Float16, {48, -1, 16}));
  call.set_input("actSeqLenOptional", Tensor::of<std::int64_t>(DType::Int64, {16, 48}));
  call.set_attribute("compressStride", 16).set_attribute("layoutOptional", text);
  verify::Finding finding{.property = "values", .message = text, .details = {text}, .replay = text};
  verify::set_case(finding, call);
  return {
      .name = text, .cases = 3, .findings = {finding}, .notes = {text}, .edges = {{"odd", 2}, {"big", 0}}};
}

Report mixed_report() {
  return {
      7,
      {{.name = "good", .cases = 5}, failure("bad"), {.name = "idle"}, {.name = "lost", .error = "no file"}}};
}

TEST(Report, ExitStatusPutsFaultsBeforeWhatWentUnjudged) {
  Report report = mixed_report();
  EXPECT_EQ(report.exit_status(), 1);
  report.results[1].findings[0].severity = verify::Severity::Warning;
  EXPECT_EQ(report.exit_status(), 2);
  report.results.resize(2);
  EXPECT_EQ(report.exit_status(), 0);
  EXPECT_EQ(Report{}.exit_status(), 2);
}

TEST(Report, MostlyUnjudgedIsUntested) {
  Result result{.cases = 3};
  verify::add(result.unjudged, {"case", "skipped", 2});
  verify::add(result.unjudged, {"case", "with no verdict"});
  EXPECT_EQ(result.verdict(), Verdict::Pass);
  verify::add(result.unjudged, {"case", "skipped"});
  EXPECT_EQ(result.verdict(), Verdict::Untested);

  EXPECT_EQ((Result{.cases = 1, .unjudged = {{"element", "open", 5, 10}}}.verdict()), Verdict::Pass);
  EXPECT_EQ((Result{.cases = 1, .unjudged = {{"element", "open", 6, 10}}}.verdict()), Verdict::Untested);
  EXPECT_EQ((Report{0, {{.cases = 1}}, {{"file", "with no case", 1, 2}}}.exit_status()), 0);
  EXPECT_EQ((Report{0, {{.cases = 1}}, {{"file", "with no case", 2, 3}}}.exit_status()), 2);
}

TEST(Report, StrictAllowsOnlyInherentGaps) {
  Report report{0, {{.cases = 9, .unjudged = {{"element", "open", 1, 9, "", Weight::Inherent}}}}};
  report.make_strict();
  EXPECT_EQ(report.exit_status(), 0);
  report.unjudged = {{"column", "not understood"}};
  EXPECT_EQ(report.exit_status(), 0);
  report.make_strict();
  EXPECT_EQ(report.exit_status(), 2);
  report.results[0].findings = {{"ties", verify::Severity::Warning}};
  report.make_strict();
  EXPECT_EQ(report.exit_status(), 1);
}

TEST(EveryForm, CarriesTheEvidence) {
  const Result result{.name = "op",
                      .cases = 7,
                      .unjudged = {{"case", "skipped by the port", 3, 0, "no FP4"}},
                      .basis = verify::Basis::EstimatedBounds,
                      .pairs = {5, {"float16 with mode 2"}}};
  const Report report{0, {result, result}, {{"folder", "unreadable"}}};
  for (const std::string& form : {to_text(report), to_junit(report), to_html(report)}) {
    for (const char* words : {"3 cases skipped by the port (first: no FP4)", "1 folder unreadable",
                              "5 of 6 pairs", "float16 with mode 2", "estimated from the golden"}) {
      EXPECT_THAT(form, HasSubstr(words));
    }
  }
  const auto json = nlohmann::json::parse(to_json(report));
  EXPECT_EQ(json["unjudged"][0]["unit"], "folder");
  EXPECT_EQ(json["results"][0]["unjudged"][0]["count"], 3);
  EXPECT_EQ(json["results"][0]["basis"], "estimated_bounds");
  EXPECT_EQ(json["results"][0]["pairs"]["total"], 6);

  pugi::xml_document document;
  ASSERT_TRUE(document.load_string(to_junit(report).c_str()));
  EXPECT_EQ(document.select_nodes("//testsuite[@tests=5][@skipped=3]/testcase/skipped").size(), 3);
  EXPECT_EQ(document.select_nodes("//testcase[@name='op']").size(), 1);
  EXPECT_TRUE(document.select_node("//testcase[@name='op (2)']"));
}

TEST(Report, ShellCommandsQuoteWhatTheShellWouldRead) {
  EXPECT_EQ(verify::shell_command({"npuref", "x=f16[2]", "it's", "", "a=-1"}),
            R"(npuref 'x=f16[2]' 'it'\''s' '' a=-1)");
}

TEST(Text, HasALineAResultAndATally) {
  const std::string text = to_text(mixed_report());
  EXPECT_THAT(text, testing::Not(HasSubstr("odd (2)")));
  EXPECT_THAT(edge_list({.name = "Op", .edges = {{"odd", 2}, {"big", 0}}}), HasSubstr("odd (2), big (0)"));
  EXPECT_THAT(text, HasSubstr("PASS  good: 5 cases\nFAIL  bad: 3 cases, 1 of 2 edge classes\n"));
  EXPECT_THAT(text, HasSubstr("replay: bad\n"));
  EXPECT_THAT(text, testing::EndsWith("1 passed, 1 failed, 1 untested, 1 could not be judged\n"));
}

TEST(Text, PutsFaultsLastAmongManyResults) {
  Report report{0, std::vector<Result>(50, {.name = "good", .cases = 1})};
  report.results[0] = failure("bad");
  const std::string text = to_text(report);
  EXPECT_GT(text.find("FAIL"), text.rfind("PASS"));
}

TEST(Text, GivesAWarningOnceAmongManyResults) {
  const Result warned{
      .name = "good", .cases = 1, .findings = {{"ties", verify::Severity::Warning, true, "a tie"}}};
  const std::string text = to_text(Report{0, std::vector(50, warned)});
  EXPECT_THAT(text, HasSubstr("warning [ties] 50 times, first in good: a tie\n"));
  EXPECT_EQ(text.find("a tie"), text.rfind("a tie"));
}

TEST(EveryForm, GivesEachFaultOfManyCasesOnce) {
  Report report;
  for (int i = 0; i < 60; ++i) {
    using Kind = verify::Trait::Kind;
    verify::Symptoms symptoms{
        "op", {{Kind::Word, "x", i % 2 == 0 ? "float16" : "float32"}, {Kind::Size, "blocks", "", i / 2}}, i};
    const bool fails = i % 4 == 2;
    if (fails) symptoms.wrong = {{"y", verify::Look::Nothing, {{"nibbles are swapped", false, 9}}}};
    Result& result = report.results.emplace_back("case" + std::to_string(i), 1);
    if (fails) result.findings = {{.property = "values", .details = {"in full"}}};
    result.symptoms = std::make_shared<verify::Symptoms>(symptoms);
  }
  const std::string text = to_text(report);
  for (const std::string& form : {text, to_html(report), to_json(report)}) {
    EXPECT_THAT(form, HasSubstr("only when x is float16 and blocks is odd; no such case passes"));
    EXPECT_THAT(form, HasSubstr("nibbles are swapped"));
  }
  EXPECT_THAT(text, HasSubstr("fault 1 of 1, in 15 cases such as case2:"));
  EXPECT_EQ(text.find("in full"), text.rfind("in full"));
}

TEST(Json, DescribesTheCase) {
  const auto json = nlohmann::json::parse(to_json(mixed_report()));
  EXPECT_EQ(json["seed"], 7);
  EXPECT_EQ(json["results"][2]["verdict"], "untested");
  const auto& finding = json["results"][1]["findings"][0];
  EXPECT_EQ(finding["input"], "valid");
  EXPECT_EQ(finding["case"]["inputs"]["input"].dump(), R"({"dtype":"float16","shape":[48,-1,16]})");
  EXPECT_EQ(finding["case"]["inputs"]["actSeqLenOptional"]["values"].dump(), "[16,48]");
  EXPECT_EQ(finding["case"]["attrs"]["compressStride"], 16);
}

TEST(JUnit, HasOneTestAResult) {
  pugi::xml_document document;
  ASSERT_TRUE(document.load_string(to_junit(mixed_report()).c_str()));
  EXPECT_EQ(document.select_nodes("//testsuite[@tests=4][@failures=1][@errors=1]/testcase").size(), 4);
  EXPECT_TRUE(document.select_node("//testcase[@name='bad']/failure[@message='bad']"));
  EXPECT_TRUE(document.select_node("//testcase[@name='lost']/error[@message='no file']"));
}

TEST(Html, DrawsTheErrorMap) {
  Report report = mixed_report();
  report.results[1].outputs = {{.name = "y", .map = {2, 3, 2, 3, {0, 0, 0, 0, 1, 1}}}};
  EXPECT_THAT(to_html(report), HasSubstr(R"(d="M1 1h2v1H1z")"));
}

TEST(EveryForm, KeepsUsersTextAsText) {
  using namespace std::string_literals;
  const Report report{0, {failure("<script>\"&]]>\x1b[2J\0\xff\xc2\x9b\xef\xbf\xbf é"s)}};
  for (const std::string& form : {to_text(report), to_junit(report), to_html(report)}) {
    EXPECT_THAT(form, HasSubstr(R"(\x1b[2J\x00)"
                                "\uFFFD"
                                R"(\xc2\x9b\xef\xbf\xbf é)"));
    EXPECT_EQ(form.find_first_of("\x1b\xff\0"s), std::string::npos);
  }
  EXPECT_THAT(to_html(report), Not(HasSubstr("<script")));
  EXPECT_TRUE(pugi::xml_document().load_string(to_junit(report).c_str()));
  EXPECT_TRUE(nlohmann::json::accept(to_json(report)));
}

}  // namespace
}  // namespace npuref::report
