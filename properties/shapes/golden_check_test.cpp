// Shape functions against goldens: the example passes, and each fault planted on either side is found.
#include "npuref/golden/test_support.h"
#include "npuref/properties/shapes/check.h"

namespace npuref::shape_check {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using verify::Basis;
using verify::Finding;
using verify::Result;
using verify::Severity;
using verify::Verdict;

constexpr const char* kFunction = "op_host/window_mean_infershape.cpp";
constexpr const char* kDefinition = "op_host/window_mean_def.cpp";
constexpr const char* kGolden = "tests/assets/golden.py";
constexpr const char* kResult = "np.moveaxis(means, -1, axis).astype(x.dtype)";

// Each as "property: message".
std::vector<std::string> findings_of(const Result& result, Severity severity) {
  std::vector<std::string> texts;
  for (const Finding& finding : result.findings) {
    if (finding.severity == severity) texts.push_back(finding.property + ": " + finding.message);
  }
  return texts;
}

std::vector<std::string> errors(const Result& result) { return findings_of(result, Severity::Error); }
std::vector<std::string> warnings(const Result& result) { return findings_of(result, Severity::Warning); }

// It has no case file, so the search gets no help.
class AgainstGolden : public golden::ExampleFolder {
 protected:
  void SetUp() override {
    ExampleFolder::SetUp();
    fs::remove_all(root_ / "tests/st");
  }

  Result check(Options options = {}) const {
    options.paths = {root_};
    options.cases = 200;
    return check_shape_functions(options).results.at(0);
  }
};

TEST_F(AgainstGolden, TheExamplePassesWithAKnownAnswer) {
  const Result result = check({.strict = true});
  EXPECT_THAT(errors(result), IsEmpty());
  EXPECT_EQ(result.verdict(), Verdict::Pass);
  EXPECT_EQ(result.basis, Basis::KnownAnswer);
  EXPECT_THAT(result.notes, Contains(HasSubstr("100 cases compared with the golden")));
}

TEST_F(AgainstGolden, AWrongRemainderIsFoundShrunkAndReplayed) {
  edit(kFunction, "length % window != 0", "length % window > 1");
  const Result result = check();
  ASSERT_THAT(errors(result), Contains(HasSubstr("shape_matches: y is inferred as")));
  const Finding& finding = result.findings[0];
  EXPECT_THAT(finding.location, HasSubstr(kFunction));
  EXPECT_THAT(finding.details, AllOf(Contains(HasSubstr("golden.py:8")), Contains(HasSubstr("either"))));
  EXPECT_THAT(finding.case_text, AllOf(HasSubstr("window=2"), HasSubstr("keep_tail=")));
  EXPECT_EQ(errors(check({.replay = finding.case_text})), errors(result));

  const Result blind = check({.golden = {.off = true}});
  EXPECT_EQ(blind.verdict(), Verdict::Pass);
  EXPECT_EQ(blind.basis, Basis::NoKnownAnswer);
}

TEST_F(AgainstGolden, AnAxisThatIsWrongOnlyWhenNegativeIsFound) {
  edit(kGolden, "    rows = np.move", "    axis = max(axis, -1)\n    rows = np.move");
  EXPECT_THAT(errors(check()), Contains(HasSubstr("shape_matches")));
}

TEST_F(AgainstGolden, NotKnowingTheAnswerIsAnError) {
  edit(kFunction, "length / window + (has_tail ? 1 : 0)", "has_tail ? -1 : length / window");
  EXPECT_THAT(errors(check()), Contains(AllOf(HasSubstr("shape_matches"), HasSubstr("-1"))));
  // Unless the data decides.
  edit(
      kGolden, kResult,
      "np.moveaxis(means[..., : None if length % window == 0 or not keep_tail or x.any() else 0], -1, axis)");
  EXPECT_THAT(errors(check()), IsEmpty());
}

TEST_F(AgainstGolden, AWrongDtypeIsFound) {
  edit(kFunction, "context->GetInputDataType(0)", "ge::DT_FLOAT");
  EXPECT_THAT(errors(check()),
              Contains("dtype_matches: y is inferred as float32, but the golden gives float16"));
}

TEST_F(AgainstGolden, ADtypeThatIsNeverSetIsAnError) {
  edit(kFunction, "context->SetOutputDataType(0, context->GetInputDataType(0))", "ge::GRAPH_SUCCESS");
  EXPECT_THAT(errors(check()), Contains(HasSubstr("dtype_matches: the dtype of y is never set")));
}

TEST_F(AgainstGolden, AnOutputThatTheGoldenLeavesOutIsCounted) {
  EXPECT_THAT(check().unjudged, IsEmpty());
  edit(kDefinition, "    Attr(\"window\")",
       "    Output(\"count\").DataType({ge::DT_INT32, ge::DT_INT32});\n    Attr(\"window\")");
  EXPECT_THAT(check().unjudged, testing::ElementsAre(testing::Field(&verify::Unjudged::example, "count")));
}

TEST_F(AgainstGolden, AModeThatOnlyTheFunctionSpellsOutIsTried) {
  edit(kDefinition, "    AICore()", "    Attr(\"edge\").AttrType(OPTIONAL).String(\"edge\");\n    AICore()");
  edit(kFunction, "  *y = *x;",
       "  *y = *x;\n  if (strcmp(context->GetAttrs()->GetStr(3), \"wrap\") == 0) return 0;");
  edit(kGolden, "    rows = np.move", "    np.pad([1], 1, kwargs['edge'])\n    rows = np.move");
  EXPECT_THAT(errors(check()), Contains(HasSubstr("shape_matches")));
}

TEST_F(AgainstGolden, ConventionsOfGoldensAreNoErrors) {
  edit(kGolden, kResult, "means.reshape(-1)");
  const Result result = check();
  EXPECT_THAT(errors(result), IsEmpty());
  EXPECT_THAT(warnings(result), testing::ElementsAre(HasSubstr("shape_matches")));
}

TEST_F(AgainstGolden, BroadcastingThatOnlyTheGoldenDoesIsAWarningUntilAHintVouchesForIt) {
  io::write_file(root_ / kGolden,
                 "def golden(x, scale, window): return x * scale if window == 1 else 1 / 0\n");
  const Result result = check();
  EXPECT_THAT(errors(result), IsEmpty());
  EXPECT_THAT(warnings(result), Contains(HasSubstr("shape_matches")));
  EXPECT_THAT(errors(check({.hints = {"x=[1,3] scale=float32[2,3] window=1"}})),
              Contains(HasSubstr("shape_matches")));
}

TEST_F(AgainstGolden, AGammaThatFitsNoDimIsDoubtfulInput) {
  edit(kDefinition, "\"scale\"", "\"gamma\"");
  io::write_file(root_ / kGolden,
                 "def golden(x, gamma, window): return x if gamma is None or gamma.ndim else x.T\n");
  EXPECT_THAT(errors(check({.replay = "x=[4,3] gamma=float32[] window=1"})), IsEmpty());
  io::write_file(root_ / kGolden, "def golden(x, gamma, window): return x.T\n");
  EXPECT_THAT(errors(check({.replay = "x=[4,3] gamma=float32[3] window=1"})),
              Contains(HasSubstr("shape_matches")));
}

TEST_F(AgainstGolden, ASettingThatThePrototypeRulesOutIsDoubtfulInput) {
  edit(kGolden, "    rows = np.move", "    keep_tail = False\n    rows = np.move");
  const auto errors_if_it_says = [&](const std::string& comment) {
    io::make_directories(root_ / "op_graph");
    io::write_file(
        root_ / "op_graph/window_mean_proto.h",
        "#include \"graph/operator_reg.h\"\nnamespace ge {\n/** @li keep_tail: " + comment +
            " */\nREG_OP(WindowMean).INPUT(x, TensorType::ALL()).OP_END_FACTORY_REG(WindowMean)\n}\n");
    return errors(check({.replay = "x=[4,5] window=2 keep_tail=true"}));
  };
  EXPECT_THAT(errors_if_it_says("If true, a short window counts. Now only supports false."), IsEmpty());
  EXPECT_THAT(errors_if_it_says("Only true and false are supported."), Contains(HasSubstr("shape_matches")));
}

TEST_F(AgainstGolden, AGoldenMayTakeTheLayoutFromItsInputsAlone) {
  edit(kDefinition, "    AICore()",
       "    Attr(\"data_format\").AttrType(OPTIONAL).String(\"NHWC\");\n    AICore()");
  const std::string golden = "def golden(x, scale, **told): return x if told['input_formats'][0] == ";
  const Options options{.replay = "x=[4,3,2,5] window=1"};
  io::write_file(root_ / kGolden, golden + "'NHWC' else x[:1]\n");
  EXPECT_THAT(errors(check(options)), IsEmpty());
  io::write_file(root_ / kGolden, golden + "'NCHW' else x[:1]\n");
  EXPECT_THAT(errors(check(options)), Contains(HasSubstr("shape_matches")));
}

TEST_F(AgainstGolden, WithoutAnAnswerTheRestStillRunsAndTheRemedyIsNamed) {
  edit(kGolden, "    rows = np.move", "    import a_module_nobody_has\n    rows = np.move");
  Result result = check();
  EXPECT_EQ(result.verdict(), Verdict::Pass);
  EXPECT_EQ(result.basis, Basis::NoKnownAnswer);
  EXPECT_THAT(result.notes, Contains(HasSubstr("no module a_module_nobody_has; install it")));
  EXPECT_EQ(check({.golden = {root_ / kGolden}}).verdict(), Verdict::Untested);
  EXPECT_REFUSED(check({.golden = {root_ / "absent.py"}}), "absent.py");

  fs::remove(root_ / kGolden);
  result = check();
  EXPECT_EQ(result.cases, 200);
  EXPECT_THAT(result.notes, Contains(HasSubstr("no golden was found")));
}

}  // namespace
}  // namespace npuref::shape_check
