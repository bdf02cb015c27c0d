#include <fmt/format.h>

#include <cmath>
#include <set>

#include "npuref/cases/suite.h"
#include "npuref/core/convert.h"
#include "npuref/io/csv.h"
#include "npuref/io/mapped_file.h"
#include "npuref/io/output_file.h"
#include "npuref/io/temporary_directory.h"
#include "npuref/io/test_support.h"
#include "npuref/judge/judge.h"
#include "npuref/runtime/operators.h"
#include "npuref/runtime/run.h"
#include "npuref/ttk/case_name.h"
#include "npuref/ttk/dump.h"
#include "npuref/ttk/range_data.h"
#include "npuref/ttk/replay.h"
#include "npuref/ttk/row_case.h"

namespace npuref::ttk {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

io::TtkRow row_of(const std::vector<std::string>& cells) {
  const bool aclnn = cells[0].starts_with("aclnn");
  const std::string header =
      aclnn ? "api_name,tensor_view_shapes,tensor_dtypes,attributes,output_tensor_indexes\n"
            : "op_name,input_shapes,input_dtypes,attributes,output_shapes,output_dtypes\n";
  return io::parse_ttk_csv(header + io::csv_line(cells)).at(0);
}

RowCase case_of(const io::TtkRow& row, std::uint64_t seed = 0) {
  return to_case(*operator_of(row), row, Soc::Any, seed);
}

std::set<std::string> files_in(const fs::path& directory) {
  std::set<std::string> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory)) {
    names.insert(
        fmt::format("{} {}", entry.path().filename().string(), entry.is_directory() ? 0 : entry.file_size()));
  }
  return names;
}

TEST(Rows, OurOwnRowsDescribeTheirCases) {
  for (const Operator& op : operators()) {
    cases::Suite suite(op, op.signature.chips[0], 1);
    for (int i = 0; i < 12; ++i) {
      const Call call = cases::expand(suite.next().recipe);
      const std::string line = csv_row("case", call);
      const RowCase read = case_of(io::parse_ttk_csv(csv_header() + line).at(0));
      EXPECT_EQ(csv_row("case", read.call), line);
      EXPECT_THAT(read.warnings, testing::IsEmpty()) << line;
    }
  }
}

TEST(Rows, AclnnHasArraysInAttributesAndNoOutFlag) {
  const Call compress = case_of(row_of({"aclnnNsaCompress", "((32,1,16),(16,1),(2,1,16))", "bf16",
                                        "{'actSeqLenOptional': [16, 32], 'layoutOptional': 'TND', "
                                        "'compressBlockSize': 16, 'compressStride': 16}"}))
                            .call;
  EXPECT_THAT(to_doubles(compress.input("actSeqLen")), ElementsAre(16, 32));

  const auto out_flag = [](const std::string& optional) {
    return case_of(
               row_of({"aclnnMhcPre", "((1,2,1),(8,2),(3,),(8,),None,(1,1),(1,2),(1,2,2)," + optional + ")",
                       "('bf16','fp32','fp32','fp32',None,'bf16','fp32','fp32','fp32')", "", "(5,6,7,8)"}))
        .call.integer("out_flag");
  };
  EXPECT_EQ(out_flag("(1,)"), 1);
  EXPECT_EQ(out_flag("None"), 0);
}

TEST(Rows, TheSeedDecidesTheData) {
  const io::TtkRow row =
      row_of({"aclnnDynamicMxQuantV2", "((4,32),(4,32))", "bf16", "{'roundModeOptional': 'floor'}"});
  EXPECT_TRUE(identical(case_of(row, 1).call.input("x"), case_of(row, 1).call.input("x")));
  EXPECT_FALSE(identical(case_of(row, 1).call.input("x"), case_of(row, 2).call.input("x")));
  EXPECT_THAT(case_of(row).warnings, ElementsAre(HasSubstr("but it is float4_e2m1[4,32]")));
}

TEST(Rows, InvalidRowsAreRefusedByLine) {
  EXPECT_REFUSED(case_of(row_of({"dynamic_mx_quant", "((4,),)", "bf16", "{'axis': 1}"})),
                 "line 2: DynamicMxQuant: axis");
  EXPECT_REFUSED(case_of(row_of({"dynamic_mx_quant", "((4,),)", "bf16", "{'axes': 0}"})),
                 "no attribute 'axes'");
  EXPECT_REFUSED(case_of(row_of({"dynamic_mx_quant", "((4,),(4,))", "bf16"})), "has no input 1");
  EXPECT_REFUSED(case_of(row_of({"dynamic_mx_quant", "((-1,),)", "bf16"})), "unknown or negative dim");
  EXPECT_REFUSED(case_of(row_of({"dynamic_mx_quant", "((1000000,1000000),)", "bf16"})), "the limit is");
  EXPECT_REFUSED(case_of(row_of({"nsa_compress", "((2,1,1),(1,1),(1,))", "('bf16','bf16','int64')",
                                 "{'compressBlockSize': 1, 'compressStride': 1}"})),
                 "give its values in attributes");
}

TEST(Rows, SocSeriesPicksTheChip) {
  const Operator& op = get_operator("MhcPre");
  EXPECT_EQ(chip_for(op, {}, {}), Soc::Ascend950);
  EXPECT_EQ(chip_for(op, {.soc_series = {"-Ascend950"}}, {}), Soc::Ascend910B);
  EXPECT_EQ(chip_for(op, {.soc_series = {"Ascend910_93"}}, {}), Soc::Ascend910B);
  EXPECT_EQ(chip_for(op, {.soc_series = {"Ascend910B"}}, Soc::Ascend950), std::nullopt);
}

TEST(Ranges, AreHonoured) {
  const auto draw = [](DType dtype, const io::TtkRange& range) {
    const std::vector<double> values = to_doubles(draw_tensor(Tensor::placeholder(dtype, {5000}), range, 0));
    return std::set(values.begin(), values.end());
  };
  EXPECT_THAT(draw(DType::Int32, {3, 1}), ElementsAre(1, 2, 3));
  EXPECT_THAT(draw(DType::UInt8, {254, 1000}), ElementsAre(254, 255));
  EXPECT_THAT(draw(DType::Float16, {INFINITY, INFINITY}), ElementsAre(INFINITY));
  std::set<double> values = draw(DType::Float32, {-1, 1, {7}});
  EXPECT_EQ(values.erase(7), 1);
  EXPECT_EQ(std::pair(*values.begin(), *values.rbegin()), std::pair(-1.0, 1.0));
  EXPECT_LT(*draw(DType::Float32, {-INFINITY, INFINITY}).upper_bound(0), 1e-20);
}

TEST(Names, CannotLeaveTheDirectory) {
  EXPECT_EQ(file_name_of("Case_1.a-b"), "Case_1.a-b");
  EXPECT_EQ(file_name_of(""), "case-e3b0c44298fc");
  EXPECT_THAT(file_name_of("../../a & b/"), testing::MatchesRegex("a_b-[0-9a-f]{12}"));
  EXPECT_THAT(file_name_of(".."), testing::StartsWith("case-"));
  EXPECT_EQ(file_name_of(std::string(121, 'a')).size(), 96 + 13);
}

class Directories : public testing::Test {
 protected:
  void dump(const std::string& name, const Tensor& tensor) {
    io::write_file(directory_ / name, io::Bytes{tensor.bytes()}.text());
  }
  std::vector<Dump> read() const { return DumpDirectory(directory_.path()).read("case", call_); }

  io::TemporaryDirectory directory_;
  io::TtkRow row_ = row_of({"mhc_pre", "((3,2,1),(8,2),(3,),(8,))", "('bf16','fp32','fp32','fp32')"});
  Call call_ = case_of(row_).call;
};

TEST_F(Directories, ReplayDataIsNamedAsTtkReadsIt) {
  for (int twice = 0; twice < 2; ++twice)
    write_replay_directory(directory_.path(), "case", call_, run(call_));
  EXPECT_THAT(files_in(directory_.path()), ElementsAre("case 0"));
  EXPECT_THAT(
      files_in(directory_ / "case"),
      ElementsAre("golden_0_bfloat16__shape_3x1.bin 6", "golden_1_float32__shape_3x2.bin 24",
                  "golden_2_float32__shape_3x2x2.bin 48", "golden_3_none.bin 0", "golden_4_none.bin 0",
                  "golden_5_none.bin 0", "input_0_bfloat16.bin 12", "input_1_float32.bin 64",
                  "input_2_float32.bin 12", "input_3_float32.bin 32", "input_4_none.bin 0"));
  io::write_file(directory_ / "case/notes.txt", "");
  EXPECT_REFUSED(write_replay_directory(directory_.path(), "case", call_, run(call_)), "holds more than");
}

TEST_F(Directories, EachModeOfADumpIsJudgedOnTheInputsItSaw) {
  const Call seen = case_of(row_, 9).call;
  for (int i = 0; const NamedTensor& input : seen.named_inputs())
    dump(fmt::format("case_dyn_input_{}.bin", i++), input.tensor);
  for (int i = 0; const NamedTensor& output : run(seen))
    dump(fmt::format("case_dyn_output_{}.bin", i++), output.tensor);
  for (int i = 0; const NamedTensor& output : run(call_))
    dump(fmt::format("case_cst_output_{}.bin", i++), output.tensor);
  dump("case_dyn_output_3.bin", Tensor::zeros(DType::UInt8, {1}));

  const std::vector<Dump> dumps = read();
  ASSERT_EQ(dumps.size(), 2);
  EXPECT_TRUE(dumps[0].own_inputs && verify::judge(dumps[0].call, dumps[0].outputs).passed());
  EXPECT_EQ(dumps[1].mode, "cst");
  EXPECT_FALSE(verify::judge(dumps[1].call, dumps[1].outputs).passed());

  dump("case_dyn_input_0.bin", Tensor::zeros(DType::UInt8, {2}));
  EXPECT_REFUSED(read(), "case_dyn_input_0.bin");
}

TEST_F(Directories, GoldensAndOtherCasesAreNoOutputs) {
  for (const char* name : {"case_golden_0.bin", "case_2_output_0.bin", "case_output_0.log"})
    dump(name, call_.input("x"));
  EXPECT_THAT(read(), testing::IsEmpty());
}

}  // namespace
}  // namespace npuref::ttk
