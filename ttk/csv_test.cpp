#include "npuref/ttk/csv.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "npuref/io/csv.h"
#include "npuref/io/test_support.h"

namespace npuref::io {
namespace {

using testing::HasSubstr;

std::string describe(const std::vector<TtkSlot>& slots) {
  std::string text;
  for (const TtkSlot& slot : slots) {
    text += slot.is_list ? "list" : "";
    for (const TtkTensor& tensor : slot.tensors) {
      text += fmt::format("<{} {} {}..{}{}>", tensor.dtype, tensor.shape, tensor.range.low, tensor.range.high,
                          tensor.range.extras.empty() ? "" : fmt::format("{}", tensor.range.extras));
    }
    text += ';';
  }
  return text;
}

const std::string kHeader =
    "testcase_name,op_name,input_shapes,input_dtypes,input_data_ranges,attributes,is_enabled\n";

TtkRow kernel_row(const std::string& shapes, const std::string& dtypes, const std::string& ranges = "",
                  const std::string& attributes = "", const std::string& enabled = "") {
  return parse_ttk_csv(kHeader + csv_line({"case", "some_op", shapes, dtypes, ranges, attributes, enabled}))
      .at(0);
}

TEST(Literal, ReadsWhatPythonDoes) {
  const std::pair<std::string, std::string> cases[] = {
      {"((2,3))", "(2, 3)"},
      {"'a' 'b'''", "'ab'"},
      {"( (2 ,), [], None,)", "((2,), (), None)"},
      {"1, -2.5e3", "(1, -2.5e3)"},
      {R"({"a": [True, 'it\'s'], 'b': False})", R"({'a': (True, 'it\'s'), 'b': False})"},
      {R"((float("-inf"), -float('inf'), nan, -inf))", "(-inf, -inf, nan, -inf)"},
  };
  for (const auto& [text, printed] : cases) EXPECT_EQ(to_python(parse_literal(text)), printed);
  EXPECT_EQ(parse_literal("{'a': 1, 'a': 2}").find("a")->integer(), 2);
}

TEST(Literal, EvaluatesNothing) {
  for (const char* text :
       {"", "(,)", "(1", "1)", "(1 2)", "{1}", "'a", "2*3", "open('f')", "float(1)", "float('x')"}) {
    EXPECT_REFUSED(parse_literal(text), "expected");
  }
  EXPECT_REFUSED(parse_literal(std::string(1000000, '(')), "nest more than 32");
  EXPECT_REFUSED(parse_literal("1.5").integer(), "not a 64-bit integer");
}

TEST(TtkCsv, PairsShapesWithDtypesAndRanges) {
  EXPECT_EQ(describe(kernel_row("((2,3))", "('fp16')", "(-1, 1)").inputs), "<fp16 [2, 3] -1..1>;");
  EXPECT_EQ(
      describe(kernel_row("[[4], None, []]", "['a', None, 'b']", "((None, 5), None, (0, 1, inf))").inputs),
      "<a [4] -2..5>;;<b [] 0..1[inf]>;");
  EXPECT_EQ(describe(kernel_row("(((1,),(2,)),(3,))", "(('a','b'),'c')", "((0, 1),)").inputs),
            "list<a [1] 0..1><b [2] 0..1>;<c [3] 0..1>;");
  EXPECT_EQ(describe(kernel_row("(((1,),(2,)),(3,))", "('a','b','c')", "(((0,1),(2,3)),(4,5))").inputs),
            "list<a [1] 0..1><b [2] 2..3>;<c [3] 4..5>;");
  EXPECT_EQ(describe(kernel_row("((1,),(2,))", "half").inputs), "<half [1] -2..2>;<half [2] -2..2>;");
}

TEST(TtkCsv, SplitsAclnnTensorsIntoInputsAndOutputs) {
  const TtkRow row =
      parse_ttk_csv("api_name,tensor_view_shapes,tensor_dtypes,output_tensor_indexes,soc_series\n" +
                    csv_line({"aclnnMhcPreV2", "((1,),(2,),None)", "('a','b',None)", "(1,-1)",
                              "-Ascend910B, Ascend950"}))
          .at(0);
  EXPECT_EQ(describe(row.inputs), "<a [1] -2..2>;");
  EXPECT_EQ(describe(row.outputs), "<b [2] -2..2>;;");
  EXPECT_THAT(row.soc_series, testing::ElementsAre("-Ascend910B", "Ascend950"));
  EXPECT_TRUE(row.is_for("MhcPre"));
  EXPECT_FALSE(row.is_for("Mhc"));
  EXPECT_TRUE(kernel_row("()", "()").is_for("SomeOp"));
}

TEST(TtkCsv, ReadsAttributesAndSwitches) {
  const TtkRow row = kernel_row("()", "()", "", "{'axis': -1, '!own': 2}", "FALSE");
  ASSERT_EQ(row.attributes.size(), 1);
  EXPECT_EQ(row.attributes[0].second.integer(), -1);
  EXPECT_FALSE(row.enabled);
  EXPECT_TRUE(kernel_row("()", "()", "", "", "1").enabled);
}

TEST(TtkCsv, NamesABrokenRowByLineAndColumn) {
  EXPECT_THAT(kernel_row("((,),)", "'a'").error, HasSubstr("line 2, column 3 (input_shapes): expected"));
  EXPECT_THAT(kernel_row("((1,),(2,),(3,))", "('a','b')").error, HasSubstr("column 4 (input_dtypes)"));
  EXPECT_THAT(kernel_row("()", "()", "", "[1]").error, HasSubstr("not a dict"));
  EXPECT_THAT(kernel_row("()", "()", "", "", "maybe").error, HasSubstr("not True or False"));
  EXPECT_THAT(parse_ttk_csv(kHeader + "\n\"a\nb\",op,(),()\nc,op,(),(),,,,extra\n").at(1).error,
              HasSubstr("line 5, column 8"));
  EXPECT_THAT(parse_ttk_csv(kHeader + "a,op,(),()").at(0).error, HasSubstr("ends within this row"));
  EXPECT_THAT(parse_ttk_csv("op_name\nop\n").at(0).error, HasSubstr("no column input_shapes"));
}

TEST(TtkCsv, AnAclnnRowWithABrokenNameIsForNoOperator) {
  const TtkRow row = parse_ttk_csv("api_name,tensor_view_shapes,tensor_dtypes\naclnn=?,(),()\n").at(0);
  EXPECT_THAT(row.error, HasSubstr("api_name"));
  EXPECT_FALSE(row.is_for("MhcPre"));
}

TEST(TtkCsv, ReadsFilesAsPeopleSaveThem) {
  const std::string files[] = {
      "\xEF\xBB\xBFop_name,input_shapes,input_dtypes\r\nop,\"((2, 3),)\",'a'\r\n",
      "My cases, draft 2\n\nOP NAME;Input_Shapes;input_dtypes;\n;;\nop;((2, 3),);'a';",
      "op_name\tinput_shapes\tinput_dtypes\rop \t ((2, "
      "3),)\t\"\"\"a\"\"\"\rop_name\tinput_shapes\tinput_dtypes\r",
  };
  for (const std::string& file : files) {
    const std::vector<TtkRow> rows = parse_ttk_csv(file);
    ASSERT_EQ(rows.size(), 1) << file;
    EXPECT_EQ(rows[0].op + rows[0].error + describe(rows[0].inputs), "op<a [2, 3] -2..2>;");
  }
}

TEST(TtkCsv, RefusesWhatIsNoCaseFile) {
  EXPECT_REFUSED(parse_ttk_csv("a,b\n1,2\n"), "no header row");
  EXPECT_REFUSED(parse_ttk_csv("op_name,x,X\n"), "line 1, column 3: the header has \"X\" twice");
  EXPECT_REFUSED(parse_ttk_csv(kHeader + "a,\"b\n"), "line 2, column 2: the quote");
  EXPECT_REFUSED(parse_ttk_csv(std::string("\xFF\xFEo\0p\0", 6)), "UTF-16");
  EXPECT_REFUSED(parse_ttk_csv(fmt::format("op_name\n{}", fmt::join(std::vector(kMaxCsvRows + 1, 1), "\n"))),
                 "rows, the limit");
  EXPECT_REFUSED(parse_ttk_csv("PK\x03\x04"), "Excel");
  EXPECT_REFUSED(parse_ttk_csv(kHeader + std::string(kMaxCellBytes + 1, 'x')), "a cell may take at most");
  EXPECT_REFUSED(parse_ttk_csv(kHeader + std::string(kMaxColumns, ',')), "a row may have at most");
}

}  // namespace
}  // namespace npuref::io
