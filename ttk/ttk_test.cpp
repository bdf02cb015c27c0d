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
#include "npuref/ttk/criteria.h"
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

using Cells = std::vector<std::pair<std::string, std::string>>;

// A sound DynamicMxQuant row, in ACLNN form if the first of the further cells is of that form.
RowCase quant_case(Cells cells) {
  const Cells basis =
      cells[0].first.starts_with("tensor_")
          ? Cells{{"api_name", "aclnnDynamicMxQuant"},
                  {"tensor_view_shapes", "((2,4),(2,4))"},
                  {"tensor_dtypes", "fp16"}}
          : Cells{{"op_name", "dynamic_mx_quant"}, {"input_shapes", "((2,),)"}, {"input_dtypes", "fp16"}};
  cells.insert(cells.begin(), basis.begin(), basis.end());
  std::vector<std::string> header;
  std::vector<std::string> values;
  for (const auto& [name, value] : cells) {
    header.push_back(name);
    values.push_back(value);
  }
  return case_of(io::parse_ttk_csv(io::csv_line(header) + io::csv_line(values)).at(0));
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

TEST(Rows, LaterAttributeColumnsWin) {
  const Call call = quant_case({{"attributes9", "{'blocksize': 96, 'axis': None}"},
                                {"attributes", "{'axis': 0, 'dst_type': 36}"},
                                {"attributes1", "{'blocksize': 64}"}})
                        .call;
  EXPECT_THAT(to_arguments(call), testing::IsSupersetOf({"axis=-1", "dst_type=36", "blocksize=96"}));
}

TEST(Rows, WhatACaseFileCannotHoldIsRefused) {
  quant_case({{"input_formats", "('NCHW',)"}, {"input_ori_formats", "ND"}});
  quant_case({{"tensor_view_strides", "((4,1),None)"},
              {"tensor_view_offsets", "(0,)"},
              {"tensor_storage_shapes", "((8,),)"}});
  EXPECT_REFUSED(quant_case({{"input_formats", "FRACTAL_NZ"}}), "column 4 (input_formats)");
  EXPECT_REFUSED(quant_case({{"input_formats", "NHWC"}, {"input_ori_formats", "NCHW"}}), "is converted from");
  EXPECT_REFUSED(quant_case({{"tensor_formats", "('ND','FRACTAL_NZ')"}}), "FRACTAL_NZ");
  EXPECT_REFUSED(quant_case({{"tensor_view_strides", "((1,2),None)"}}), "has strides [1, 2]");
  EXPECT_REFUSED(quant_case({{"tensor_view_offsets", "(5,0)"}}), "offset 5");
  EXPECT_REFUSED(quant_case({{"tensor_storage_shapes", "((3,6),None)"}}), "storage of shape [3, 6]");
}

TEST(Rows, ASlipIsNamedAndNeverTakenForADefault) {
  EXPECT_REFUSED(quant_case({{"attribute", "{'axis': 0}"}}), "if attributes is meant");
  EXPECT_REFUSED(quant_case({{"attrs", "{'axis': 0}"}}), "if attributes is meant");
  EXPECT_REFUSED(quant_case({{"Input_Data_Range", "(0,1)"}}), "if input_data_ranges is meant");
  EXPECT_REFUSED(quant_case({{"soc_series", "Ascend910B，Ascend950"}}), "full-width");
  EXPECT_REFUSED(quant_case({{"soc_series", "('Ascend910B'，'Ascend950')"}}), "full-width");
  EXPECT_REFUSED(quant_case({{"soc_series", "Ascend910B Ascend950"}}), "is not a name");
  quant_case({{"attribute", ""}, {"owner", "me"}});
  EXPECT_TRUE(row_of({"dynamic_mx_quant\u3000", "((4,),)", "bf16"}).is_for("DynamicMxQuant"));
  EXPECT_THAT(row_of({"dynamic＿mx_quant", "((4,),)", "bf16"}).error, HasSubstr("full-width"));

  std::vector<std::string> unknown;
  io::parse_ttk_csv("op_name,remark,owner,unused,\nop,a,b,,c\n", &unknown);
  EXPECT_THAT(unknown, ElementsAre("\"owner\"", "column 5"));
}

TEST(Mixed, TheFirstOfEqualErrorsSetsTheLimit) {
  const auto passes = [](std::int64_t place_of_one, std::int64_t place_of_512) {
    Tally whole(DType::Float16);
    whole.add(std::vector(200, 1.0), std::vector(200, 1.0), 2);
    whole.add(std::vector{512.0}, std::vector{512.5}, place_of_512);
    whole.add(std::vector{1.0}, std::vector{1.5}, place_of_one);
    return whole.mixed().passed;
  };
  EXPECT_FALSE(passes(0, 1));
  EXPECT_TRUE(passes(1, 0));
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
  EXPECT_THAT(draw(DType::Bool, {}), ElementsAre(0, 1));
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
  std::vector<Dump> read() const {
    return DumpDirectory(directory_.path()).read("case", {call_, {}, {{kDumpPrefixKey, "own"}}});
  }
  void dump_all(const std::string& pattern, const NamedTensors& tensors) {
    for (int i = 0; const NamedTensor& each : tensors)
      dump(fmt::format(fmt::runtime(pattern), i++), each.tensor);
  }
  void add_replay(const std::string& name) {
    io::FolderUpdate folder(directory_.path());
    ReplayWriter writer(folder, {});
    writer.add(name, call_, run(call_));
    folder.commit([&] { writer.write_csv(); });
  }

  io::TemporaryDirectory directory_;
  io::TtkRow row_ = row_of({"mhc_pre", "((3,2,1),(8,2),(3,),(8,))", "('bf16','fp32','fp32','fp32')"});
  Call call_ = case_of(row_).call;
};

TEST_F(Directories, ReplayDataIsNamedAsTtkReadsIt) {
  for (const char* name : {"case", "other", "case"}) add_replay(name);
  EXPECT_EQ(io::map_file(directory_ / "npuref_cases.csv").text(),
            csv_header() + csv_row("case", call_) + csv_row("other", call_));
  EXPECT_THAT(
      files_in(directory_ / "case"),
      ElementsAre("golden_0_bfloat16__shape_3x1.bin 6", "golden_1_float32__shape_3x2.bin 24",
                  "golden_2_float32__shape_3x2x2.bin 48", "golden_3_none.bin 0", "golden_4_none.bin 0",
                  "golden_5_none.bin 0", "input_0_bfloat16.bin 12", "input_1_float32.bin 64",
                  "input_2_float32.bin 12", "input_3_float32.bin 32", "input_4_none.bin 0"));
  io::write_file(directory_ / "case/notes.txt", "");
  EXPECT_REFUSED(add_replay("case"), "exists with other contents");
  io::write_file(directory_ / "npuref_cases.csv", csv_header() + "third,edited\n");
  EXPECT_REFUSED(add_replay("third"), "has another row named third");
  EXPECT_FALSE(fs::exists(directory_ / "third"));
  io::write_file(directory_ / "npuref_cases.csv", "my own table");
  EXPECT_REFUSED(add_replay("third"), "left alone");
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
  EXPECT_TRUE(dumps[0].inputs == Dump::Inputs::TtksOwn &&
              verify::judge(dumps[0].call, dumps[0].outputs).passed());
  EXPECT_EQ(dumps[1].mode, "cst");
  EXPECT_FALSE(verify::judge(dumps[1].call, dumps[1].outputs).passed());

  dump("case_dyn_input_0.bin", Tensor::zeros(DType::UInt8, {2}));
  EXPECT_REFUSED(read(), "case_dyn_input_0.bin");
}

TEST_F(Directories, EachOfTtksLayoutsIsRead) {
  const Call seen = case_of(row_, 9).call;
  for (const auto& [inputs, outputs] :
       {std::pair("case_input_tensor_{}.bin", "case_output_{}.bin"),
        {"own_fail_input_{}.bin", "own_fail_dyn_output_{}.bin"},
        {"case/input_dyn_{}_float32.bin", "case/output_bin_{}_float32.bin"}}) {
    fs::remove_all(directory_.path());
    fs::create_directories(directory_ / "case");
    dump_all(outputs, run(seen));
    EXPECT_EQ(read().at(0).inputs, Dump::Inputs::NotDumped);
    dump_all(inputs, {seen.named_inputs()[0]});
    EXPECT_REFUSED(read(), "its dump lacks phi, alpha, bias");
    dump_all(inputs, seen.named_inputs());
    EXPECT_TRUE(verify::judge(read().at(0).call, read().at(0).outputs).passed()) << outputs;
    dump_all(inputs, call_.named_inputs());
    EXPECT_EQ(read().at(0).inputs, Dump::Inputs::TheCases);
  }
}

TEST_F(Directories, ARowsFilesAreItsInputsAndGoldens) {
  const Tensor x = from_doubles(DType::Float16, {2}, {1, 3});
  dump("x.bin", x);
  dump("y.bin", Tensor::of<std::uint8_t>(DType::UInt8, {0x21}));
  const auto files = [&](const std::string& name) {
    return fmt::format("('{}',)", (directory_ / name).string());
  };
  const Cells cells = {{"output_shapes", "((2,),(1,2))"},
                       {"output_dtypes", "('e2m1','e8m0')"},
                       {"manual_golden_binaries", files("y.bin")}};
  const auto with = [&](const std::string& inputs) {
    Cells all = cells;
    all.emplace_back("manual_input_binaries", inputs);
    return quant_case(all);
  };
  const RowCase built = with(files("x.bin"));
  EXPECT_TRUE(identical(built.call.input("x"), x));
  ASSERT_EQ(built.goldens.size(), 1);
  EXPECT_THAT(to_doubles(built.goldens[0].tensor), ElementsAre(0.5, 1));
  EXPECT_REFUSED(with("()"), "none of the inputs");
  EXPECT_REFUSED(with(files("absent.bin")), "there is no file");
  EXPECT_REFUSED(with(files("y.bin")), "y.bin: it has 1 bytes");
}

TEST_F(Directories, GoldensAndOtherCasesAreNoOutputs) {
  for (const char* name : {"case_golden_0.bin", "case_2_output_0.bin", "case_output_0.log"})
    dump(name, call_.input("x"));
  EXPECT_THAT(read(), testing::IsEmpty());
}

}  // namespace
}  // namespace npuref::ttk
