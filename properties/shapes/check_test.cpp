// The checker from end to end: the sound examples pass, and each fault planted in them is found.
#include "npuref/properties/shapes/check.h"

#include <algorithm>
#include <cstring>

#include "npuref/properties/shapes/test_support.h"

namespace npuref::shape_check {
namespace {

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
    {"StepOfZero", kFold, "step < 1", "step < 0", "no_crash", Severity::Error, false},
    {"Deadlock", kFold, "Ops::Base::SetUnknownRank(*y);", "while (true) pause();", "terminates",
     Severity::Error, true, true},
    {"Appends", kFold, " *y = *x;", "for (int64_t i = 0; i < rank; ++i) y->AppendDim(x->GetDim(i));",
     "repeatable", Severity::Warning},
    {"UnsetAtRankThree", kFold, " *y = *x;", "if (rank == 3) return 0; *y = *x;", "outputs_set",
     Severity::Warning},
    {"SlotPastInputs", kFold, " *y = *x;", "auto more = context->GetInputShape(2); *y = more ? *more : *x;",
     "input_index", Severity::Warning, true, true},
    {"UnknownForKnownInput", kQuant, "scale->AppendDim(kScalesInPair);", "scale->AppendDim(-1);",
     "shape_matches", Severity::Error},
    {"BadDebugLog", kFold, "\"y is %s\", Ops::Base::ToString(*y).c_str()", "\"%ld\", 1 / (step - step)",
     "no_crash", Severity::Error, true, true},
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
  EXPECT_EQ(
      check(kFold, {.hints = {"x=float16[8,100] size=[1]:10 step=5 @expect=float16[8,19,10]"}}).verdict(),
      Verdict::Pass);
  EXPECT_EQ(check(kFold, {.hints = {"x=float16[8,100] size=[1]:10 step=5 @expect=float32[8,19,10]"}})
                .findings.at(0)
                .property,
            "dtype_matches");
  EXPECT_THAT(check(kFold, {.hints = {"x=[8,100] @expect=[8,100,1],[8]"}}).error, HasSubstr("has 1 output"));
  EXPECT_REFUSED(check(kFold, {.shard = {0, 2}, .hints = {"FoldWindow x=[4]"}}),
                 "no operator named FoldWindow");
  EXPECT_EQ(check(kFold, {.hints = {"x=[8,100] axis=2"}}).findings.at(0).property, "accepts_valid");
}

TEST_F(ShapeCheck, KnownInputNeedsAKnownAnswer) {
  put_function("*y = {-2};");
  EXPECT_EQ(check(kFold).findings.at(0).property, "dynamic_precise");
  EXPECT_EQ(check(kFold, {.hints = {"x=[8,100] @expect=[8,100,1]"}}).verdict(), Verdict::Fail);
  EXPECT_EQ(check(kFold, {.hints = {"x=[8,100] @expect=[-1]"}}).verdict(), Verdict::Fail);
}

TEST_F(ShapeCheck, ASlowFunctionIsNoEndlessLoop) {
  put_function(
      "static bool ready = false; for (int i = 0; !ready && i < 1000000; ++i) {} if (!ready) usleep(200000); "
      "ready = true; *y = *x;");
  const Result result = check(kFold);
  EXPECT_EQ(result.verdict(), Verdict::Pass) << summary(result);
  EXPECT_EQ(result.cases, 400);
}

TEST_F(ShapeCheck, AFaultIsShownOnInputThatIsValidInEveryOtherWay) {
  edit(kFold, "step < 1", "step < 0");
  const Result result = check(kFold, {.hints = {"x=[8,100] size=[1]:10 step=5"}});
  EXPECT_EQ(result.findings.at(0).case_text, "FoldWindows x=float16[8,100] size=int32[1]:10 step=0");
}

TEST_F(ShapeCheck, TriesEachChipIfTheFunctionAsksForIt) {
  edit(kFoldDef, "AICore()", "AICore().AddConfig(\"ascend910b\")");
  edit(kFold, "#include", "#include \"platform/platform_info.h\"\n#include");
  edit(kFold, "y->AppendDim(size);",
       "y->AppendDim(fe::OptionalInfos().GetSocVersion() == \"Ascend950\" ? size * 2 : size);");
  EXPECT_EQ(check(kFold, {.soc = Soc::Ascend910B}).verdict(), Verdict::Pass);
  const Finding finding = check(kFold).findings.at(0);
  EXPECT_EQ(finding.property, "well_formed");
  EXPECT_THAT(finding.replay, HasSubstr("--soc ascend950"));
}

TEST_F(ShapeCheck, RangesMustHoldTheShapes) {
  const auto with_greatest = [&](const std::string& end) {
    put_function("*y = *x;",
                 ".InferShapeRange([](gert::InferShapeRangeContext* c) { auto x = c->GetInputShapeRange(0); "
                 "auto y = c->GetOutputShapeRange(0); "
                 "*y->GetMin() = *x->GetMin(); *y->GetMax() = *x->" +
                     end + "(); return ge::GRAPH_SUCCESS; })");
    return check(kFold);
  };
  EXPECT_THAT(with_greatest("GetMax").findings, testing::IsEmpty());
  const Finding narrow = with_greatest("GetMin").findings.at(0);
  EXPECT_EQ(narrow.property, "range_contains");
  EXPECT_EQ(narrow.severity, Severity::Error);
}

TEST_F(ShapeCheck, WarnsOfABroadcastIntoItsSecondOperand) {
  put_function("*y = {2, 1}; if (!BroadcastShape(x, y, y)) return 1;");
  EXPECT_EQ(check(kFold).findings.at(0).property, "broadcast_in_place");
}

TEST_F(ShapeCheck, FollowsTheDefinitionAsCannDoes) {
  put_function(
      "if (size->GetShapeSize() < 1) return 1; *y = {std::abs(*c->GetInputTensor(1)->GetData<int>() % 9)};");
  EXPECT_EQ(check(kFold).verdict(), Verdict::Fail);
  edit(kFoldDef, "ValueDepend(OPTIONAL)", "ValueDepend(REQUIRED)");
  EXPECT_EQ(check(kFold).verdict(), Verdict::Pass);

  put_function(
      "*y = *x;",
      ".InferDataType([](gert::InferDataTypeContext* c) { return c->SetOutputDataType(0, ge::DT_INT8); })");
  edit(kFoldDef, "AICore().AddConfig(\"ascend950\");",
       "OpAICoreConfig chip(\"ascend950\"); chip.Output(\"y\").Format({ge::FORMAT_ND}); "
       "AICore().AddConfig(\"ascend950\", chip);");
  EXPECT_EQ(check(kFold).findings.at(0).property, "declared_dtypes");
}

TEST_F(ShapeCheck, TakesAPrototypeOnlyFromWhereItBelongs) {
  const std::string prototype =
      "REG_OP(FoldWindows).INPUT(x, TensorType::FLOAT()).INPUT(size, "
      "TensorType::IndexNumberType()).OUTPUT(y, TensorType::FLOAT())"
      ".ATTR(step, Int, 3).ATTR(axis, Int, 0).ATTR(extra, Int, 0).OP_END_FACTORY_REG(FoldWindows)\n";
  put_function("*y = {int64_t(c->GetAttrs()->GetAttrNum()), *c->GetAttrs()->GetInt(0) + 1};");
  put("other/op_graph/fold_windows_proto.h", "namespace ge {" + prototype + "}");
  const auto gives = [&] {
    const std::vector<std::string> notes = check(kFold, {.replay = "x=[4]"}).notes;
    return *std::ranges::find_if(
        notes, [](const std::string& note) { return note.starts_with("the function gives"); });
  };
  EXPECT_THAT(gives(), HasSubstr("[2, 0]"));
  // Beside a definition for the AI CPU alone, it orders the attributes.
  fs::rename(root_ / "other/op_graph", root_ / "fold_windows/op_graph");
  edit(kFoldDef, "AICore().AddConfig(\"ascend950\");", "");
  EXPECT_THAT(gives(), HasSubstr("[3, 4]"));
  fs::remove(root_ / kFoldDef);
  fs::remove_all(root_ / "fold_windows/op_graph");
  put("common/inc/all_protos.h", "REG_OP(Broken).NONSENSE.OP_END_FACTORY_REG(Broken)\n" + prototype);
  EXPECT_THAT(gives(), HasSubstr("[3, 4]"));
}

TEST_F(ShapeCheck, RebuildsWhenAnyHeaderThatTheCompilerReadChanges) {
  edit(kFold, "#include", "#define LIMITS <far_limits.h>\n#include LIMITS\n#include");
  edit(kFold, "step < 1", "step < kLeastStep");
  const std::string far = NPUREF_SCRATCH "/far";
  for (const auto& [variable, value] : {std::pair("CXXFLAGS", "-I" + far), std::pair("CPATH", far)}) {
    setenv(variable, value.c_str(), 1);
    for (const int least : {1, 0, 1}) {
      put(far + "/far_limits.h", "constexpr int kLeastStep = " + std::to_string(least) + ";\n");
      EXPECT_EQ(check(kFold, {.replay = "x=[4] step=0"}).verdict(),
                least == 1 ? Verdict::Pass : Verdict::Fail)
          << variable;
    }
    unsetenv(variable);
  }
}

TEST_F(ShapeCheck, NamesRivalsApartAndCountsWhatItCannotRead) {
  fs::create_directories(root_ / "next");
  fs::create_directory_symlink("missing", root_ / "gone");
  fs::copy(root_ / "fold_windows", root_ / "next/fold_windows", fs::copy_options::recursive);
  const verify::Report report = check_shape_functions({.paths = {root_}, .cases = 20, .only = {"fold_w*"}});
  ASSERT_EQ(report.results.size(), 2U);
  EXPECT_EQ(report.results[0].name, "FoldWindows (fold_windows)");
  EXPECT_EQ(report.results[1].name, "FoldWindows (next/fold_windows)");
  EXPECT_THAT(report.unjudged.at(0).example, HasSubstr("gone"));
  EXPECT_EQ(report.exit_status(), 2);
  EXPECT_REFUSED(check_shape_functions({.paths = {root_}, .only = {"Fold"}}), "no operator named Fold");
}

TEST_F(ShapeCheck, SaysThatARegisteredHelperDoesNotCompile) {
  put("common/shared.cpp", "unsigned Shared(gert::InferShapeContext* c) { return oops; }\n");
  put(kFold,
      "#include \"register/op_impl_registry.h\"\nunsigned "
      "Shared(gert::InferShapeContext*);\nIMPL_OP(FoldWindows).InferShape(Shared);\n");
  EXPECT_THAT(check(kFold).error, HasSubstr("oops"));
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
  edit(kFoldDef, ".ValueDepend(OPTIONAL)", "");
  for (const std::string body : {"*y = IsUnknownShape(*x) || IsUnknownRank(*x) ? *size : *x;",
                                 "*y = *x; if (IsUnknownRank(*x)) SetUnknownShape(4, *y);"}) {
    put_function(body);
    const Result result = check(kFold);
    EXPECT_EQ(result.verdict(), Verdict::Pass) << summary(result);
  }
}

}  // namespace
}  // namespace npuref::shape_check
