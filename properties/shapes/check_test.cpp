// The checker from end to end: the sound examples pass, and each fault planted in them is found.
#include "npuref/properties/shapes/check.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "npuref/cann/source_text.h"
#include "npuref/io/output_file.h"
#include "npuref/io/test_support.h"

namespace npuref::shape_check {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using verify::Finding;
using verify::Result;
using verify::Severity;
using verify::Verdict;

constexpr const char* kFold = "fold_windows/op_host/fold_windows_infershape.cpp";
constexpr const char* kFoldDef = "fold_windows/op_host/fold_windows_def.cpp";
constexpr const char* kQuant = "dynamic_mx_quant_infershape.cpp";

std::string summary(const Result& result) {
  std::string text = result.error;
  for (const Finding& finding : result.findings) text += "\n" + finding.message + ": " + finding.case_text;
  return text;
}

// A copy of the sound examples, to edit.
class ShapeCheck : public testing::Test {
 protected:
  void SetUp() override {
    setenv("NPUREF_CACHE_DIR", NPUREF_SCRATCH "/cache", 1);
    unsetenv("CXXFLAGS");
    fs::remove_all(root_);
    fs::copy(NPUREF_EXAMPLES "/sound", root_, fs::copy_options::recursive);
    put(".git/HEAD", "");
  }

  void put(const fs::path& file, const std::string& text) const {
    io::make_directories((root_ / file).parent_path());
    io::write_file(root_ / file, text);
  }

  // Gives the line of the edit.
  std::int64_t edit(const char* file, const std::string& from, const std::string& to) const {
    std::string text = cann::read_source(root_ / file);
    const std::size_t at = text.find(from);
    put(file, text.replace(at, from.size(), to));
    return std::ranges::count(text.substr(0, at), '\n') + 1;
  }

  Result check(const char* file, Options options = {}) const {
    options.paths = {root_ / file};
    options.cases = 400;
    return check_shape_functions(options).results.at(0);
  }

  // Always the same place, so that what a test leaves unedited is compiled only once.
  fs::path root_ = fs::canonical(NPUREF_SCRATCH) / "my ops";
};

TEST_F(ShapeCheck, SoundExamplesHaveNoFinding) {
  for (const std::uint64_t seed : {1, 2, 3}) {
    const verify::Report report = check_shape_functions({.paths = {root_}, .seed = seed, .strict = true});
    ASSERT_EQ(report.results.size(), 2U);
    for (const Result& result : report.results) {
      EXPECT_EQ(result.verdict(), Verdict::Pass) << summary(result);
      EXPECT_EQ(result.cases, 1000);
    }
  }
}

struct Planted {
  const char* name;
  const char* file;
  const char* from;
  const char* to;
  const char* property;
  Severity severity;
  bool valid_input = true;
  bool on_edited_line = false;
};

constexpr Planted kPlanted[] = {
    {"UnknownDimInArithmetic", kFold, "length == ge::UNKNOWN_DIM || ", "", "dynamic_consistent",
     Severity::Error},
    {"UnknownRankAsRankOne", kFold, "Ops::Base::IsUnknownRank(*x)", "false", "dynamic_consistent",
     Severity::Error},
    {"UnknownDimDoubled", kFold, "y->AppendDim(size);", "y->AppendDim(size * 2);", "well_formed",
     Severity::Error, true, true},
    {"NullData", kFold, "const bool constant = Ops::Base::GetConstInt(context, 1, size);",
     "const bool constant = Ops::Base::GetConstInt(context, 1, size); if (!constant) size = "
     "*context->GetInputTensor(1)->GetData<int>();",
     "no_crash", Severity::Error, true, true},
    {"EndlessLoop", kFold, "if (length == ge::UNKNOWN_DIM ||", "while (length < 0) {} if (", "terminates",
     Severity::Error, true, true},
    {"Exception", kFold, "Ops::Base::SetUnknownRank(*y);", "std::vector<int>().at(0);", "no_crash",
     Severity::Error, true, true},
    {"WrongDtype", kFold, "context->GetInputDataType(0)", "ge::DT_FLOAT", "declared_dtypes", Severity::Error,
     true, true},
    {"RefusesUnknownRank", kFold, "Ops::Base::SetUnknownRank(*y);", "return ge::GRAPH_FAILED;",
     "accepts_dynamic", Severity::Warning},
    {"Vague", kFold, "  *y = *x;", "if (Ops::Base::IsUnknownShape(*x)) { *y = {-2}; return 0; } *y = *x;",
     "dynamic_precise", Severity::Warning},
    {"StepOfZero", kFold, "step < 1", "step < 0", "no_crash", Severity::Warning, false},
    {"BadDebugLog", kFold, "\"y is %s\", Ops::Base::ToString(*y).c_str()", "\"%ld\", 1 / (step - step)",
     "no_crash", Severity::Warning, true, true},
    {"NoPairing", kQuant, "Ops::Base::CeilDiv(blocks, kScalesInPair)", "blocks", "shape_matches",
     Severity::Error, true, true},
    {"ScaleDtype", kQuant, "1, ge::DT_FLOAT8_E8M0", "1, ge::DT_UINT8", "dtype_matches", Severity::Error, true,
     true},
    {"StaleSlot", kQuant, "scale->AppendDim(kScalesInPair);", "scale->SetDimNum(rank + 1);", "unset_slots",
     Severity::Error, true, true},
    {"RefusesRankSeven", kQuant, "kHighestRank = 7", "kHighestRank = 6", "accepts_valid", Severity::Error},
    {"AnyRoundMode", kQuant, "mode == \"rint\"", "true", "refuses_invalid", Severity::Warning, false},
    {"NarrowedLength", kQuant, "length = x->GetDim(index)", "length = x->GetDim(index) % (1L << 31)",
     "shape_matches", Severity::Warning},
};

class PlantedFault : public ShapeCheck, public testing::WithParamInterface<Planted> {};

TEST_P(PlantedFault, IsFoundOnceAndReplays) {
  const Planted& planted = GetParam();
  const std::int64_t line = edit(planted.file, planted.from, planted.to);
  const Result result = check(planted.file);
  ASSERT_FALSE(result.findings.empty()) << result.error;
  const Finding& finding = result.findings[0];
  EXPECT_EQ(finding.property, planted.property) << summary(result);
  EXPECT_EQ(finding.severity, planted.severity) << summary(result);
  EXPECT_EQ(finding.valid_input, planted.valid_input);
  EXPECT_LE(std::ranges::count(result.findings, Severity::Error, &Finding::severity), 1) << summary(result);
  if (planted.on_edited_line) {
    EXPECT_EQ(finding.location, (root_ / planted.file).string() + ":" + std::to_string(line));
  }

  const std::size_t open = finding.replay.find("--replay '") + std::strlen("--replay '");
  const Result again =
      check(planted.file,
            {.strict = true, .replay = finding.replay.substr(open, finding.replay.size() - open - 1)});
  ASSERT_EQ(again.verdict(), Verdict::Fail) << finding.replay;
  EXPECT_EQ(again.findings[0].property, finding.property);
}

INSTANTIATE_TEST_SUITE_P(Examples, PlantedFault, testing::ValuesIn(kPlanted),
                         [](const auto& test) { return test.param.name; });

TEST_F(ShapeCheck, ShrinksToTheSmallestCase) {
  edit(kQuant, "Ops::Base::CeilDiv(blocks, kScalesInPair)", "blocks / 2");
  EXPECT_THAT(check(kQuant).findings.at(0).case_text, testing::ContainsRegex("x=b?float16\\[[12]\\]"));
}

TEST_F(ShapeCheck, AHintIsAnOracleForItsCase) {
  EXPECT_EQ(check(kFold, {.hints = {"x=[8,100] size=[1]:10 step=5 @expect=[8,19,10]"}}).verdict(),
            Verdict::Pass);
  EXPECT_EQ(check(kFold, {.hints = {"x=[8,100] size=[1]:10 step=5 @expect=[8,20,10]"}}).verdict(),
            Verdict::Fail);
  EXPECT_EQ(check(kFold, {.hints = {"x=[8,100] axis=2"}}).findings.at(0).property, "accepts_valid");
}

TEST_F(ShapeCheck, WhatAcceptsNothingIsUntestedUntilItGetsAHintOrACaseFile) {
  edit(kFold, "step < 1", "step % 1000003 * 7919 % 1000003 != 123456");
  EXPECT_EQ(check(kFold).verdict(), Verdict::Untested);
  std::int64_t step = 1;
  while (step * 7919 % 1000003 != 123456) ++step;
  EXPECT_EQ(check(kFold, {.hints = {"x=[4,9] size=[1]:3 step=" + std::to_string(step)}}).verdict(),
            Verdict::Pass);
  EXPECT_REFUSED(check(kFold, {.hints = {"Other x=[4]"}}), "no operator named Other");

  put("fold_windows/tests/st/cases.csv",
      "testcase_name,op_name,input_shapes,input_dtypes,attributes\r\n"
      "a,fold_windows,\"((4,9),(1,))\",\"('float16','int32')\",\"{'size':[3],'step':" +
          std::to_string(step) + "}\"\r\n");
  EXPECT_EQ(check(kFold).verdict(), Verdict::Pass);
}

TEST_F(ShapeCheck, FindsHeadersHelpersAndASeparateDtypeFunction) {
  put("common/inc/limit.h", "long HighestRank();\n");
  put("common/src/anything.cpp", "long HighestRank() { return 7; }\n");
  put("fold_windows/op_graph/fold_windows_graph_infer.cpp",
      "#include \"register/op_impl_registry.h\"\n"
      "static ge::graphStatus Bool(gert::InferDataTypeContext* c) { return c->SetOutputDataType(0, "
      "ge::DT_BOOL); }\n"
      "IMPL_OP(FoldWindows).InferDataType(Bool);\n");
  edit(kFold, "#include", "#include \"limit.h\"\n#include");
  edit(kFold, "#include \"util/shape_util.h\"", "");  // CANN's other headers may bring it in.
  edit(kFold, "rank > kHighestRank", "rank > HighestRank()");
  edit(kFold, ".InferDataType(InferDataTypeFoldWindows)", "");
  const Result result = check(kFold);
  ASSERT_EQ(result.findings.size(), 1U) << summary(result);
  EXPECT_THAT(result.findings[0].location, HasSubstr("fold_windows_graph_infer.cpp:2"));
}

TEST_F(ShapeCheck, WhatCannotBeBuiltIsNotJudged) {
  edit(kFold, "CountWindows(x", "Nowhere(x");
  EXPECT_THAT(check(kFold).error,
              testing::ContainsRegex("fold_windows_infershape.cpp:[0-9]+:[0-9]+: error.*Nowhere"));
  edit(kFold, "namespace ops {", "long Nowhere(long, long, long);\nnamespace ops {");
  const Result unlinked = check(kFold);
  EXPECT_EQ(unlinked.verdict(), Verdict::Error) << summary(unlinked);
  EXPECT_THAT(unlinked.error, HasSubstr("Nowhere"));
  fs::remove(root_ / kFoldDef);
  EXPECT_THAT(check(kFold).error, HasSubstr("fold_windows_def.cpp"));
}

// Each of these is right for all input that its author means it for, and checks too little to refuse the
// rest.
TEST_F(ShapeCheck, DoesNotBlameAFunctionForInputItWasNeverMeantFor) {
  edit(kFoldDef, ".ValueDepend(REQUIRED)", "");
  for (const std::string body :
       {"*y = Ops::Base::IsUnknownShape(*a) || Ops::Base::IsUnknownRank(*a) ? *b : *a;",
        "*y = *a; if (Ops::Base::IsUnknownRank(*a)) Ops::Base::SetUnknownShape(4, *y);"}) {
    put(kFold,
        "#include \"register/op_impl_registry.h\"\n#include \"util/shape_util.h\"\n"
        "static ge::graphStatus Infer(gert::InferShapeContext* c) {\n"
        "  auto a = c->GetInputShape(0), b = c->GetInputShape(1);\n  auto y = c->GetOutputShape(0);\n" +
            body + "\n  return 0;\n}\nIMPL_OP(FoldWindows).InferShape(Infer);\n");
    const Result result = check(kFold);
    EXPECT_EQ(result.verdict(), Verdict::Pass) << summary(result);
  }
}

}  // namespace
}  // namespace npuref::shape_check
