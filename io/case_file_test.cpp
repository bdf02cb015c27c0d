#include "npuref/io/case_file.h"

#include <limits>

#include "npuref/core/convert.h"
#include "npuref/infer/inference.h"
#include "npuref/io/arguments.h"
#include "npuref/io/output_file.h"
#include "npuref/io/temporary_directory.h"
#include "npuref/io/test_support.h"
#include "npuref/runtime/operators.h"

namespace npuref::io {
namespace {

using testing::ElementsAre;

std::string file_of(const std::string& header, const std::string& data = "") {
  const std::uint64_t size = header.size();
  return std::string(reinterpret_cast<const char*>(&size), sizeof size) + header + data;
}

std::string entry(const std::string& name, const std::string& dtype, const std::string& shape,
                  const std::string& offsets) {
  return '"' + name + R"(":{"dtype":")" + dtype + R"(","shape":)" + shape + R"(,"data_offsets":)" + offsets +
         "}";
}

TensorFile parse(const std::string& file) { return parse_safetensors(Bytes::of(file)); }

TEST(Safetensors, EveryDTypeComesBackMappedWhateverTheOrderWritten) {
  const TemporaryDirectory directory;
  NamedTensors tensors;
  for (const DType dtype : all_dtypes()) {
    if (dtype == DType::Float4E1M2) continue;
    tensors.push_back({std::string(to_string(dtype)), from_doubles(dtype, {3, 2}, {1, 0, 1, 1, 0, 0})});
  }
  write_outputs(directory / "a", tensors);
  write_outputs(directory / "b", {tensors.rbegin(), tensors.rend()});
  EXPECT_EQ(map_file(directory / "a").text(), map_file(directory / "b").text());

  const NamedTensors read = read_outputs(directory / "a");
  ASSERT_EQ(read.size(), tensors.size());
  for (const auto& [name, tensor] : read) {
    EXPECT_TRUE(identical(tensor, *find_tensor(tensors, name))) << name;
    EXPECT_EQ(tensor.owner(), read[0].tensor.owner()) << name << " was copied";
  }
}

TEST(Safetensors, WhatItCannotSayIsFlatPackedBytes) {
  const TemporaryDirectory directory;
  write_outputs(directory / "a", {{"e1m2", from_doubles(DType::Float4E1M2, {2, 2}, {0.25, 0.5, 0.75, 1})},
                                  {"odd", from_doubles(DType::Float4E2M1, {1, 3}, {0.5, 1, 6})},
                                  {"odd_rows", from_doubles(DType::Float4E2M1, {2, 1}, {0.5, 1})}});
  const NamedTensors read = read_outputs(directory / "a");
  EXPECT_TRUE(identical(read[0].tensor, Tensor::of<std::uint8_t>(DType::UInt8, {0x21, 0x43})));
  EXPECT_TRUE(identical(read[1].tensor, Tensor::of<std::uint8_t>(DType::UInt8, {0x21, 0x07})));
  EXPECT_TRUE(identical(read[2].tensor, Tensor::of<std::uint8_t>(DType::UInt8, {0x21})));
}

TEST(Safetensors, ReadsMisalignedData) {
  const std::string file =
      file_of("{" + entry("a", "I16", "[]", "[0,2]") + "," + entry("b", "U8", "[1]", "[2,3]") + "," +
                  entry("c", "I16", "[1]", "[3,5]") + "}",
              "\1\1\7\2\1");
  const NamedTensors tensors = parse(file).tensors;
  EXPECT_THAT(to_doubles(tensors[0].tensor), ElementsAre(257));
  EXPECT_THAT(to_doubles(tensors[2].tensor), ElementsAre(258));
}

TEST(Safetensors, RefusesMalformedFiles) {
  const std::string x = entry("x", "U8", "[2]", "[0,2]");
  std::string crowd;
  for (int i = 0; i < 140'000; ++i) crowd += '"' + std::to_string(i) + "\":0,";
  const std::pair<std::string, std::string> cases[] = {
      {"", "empty"},
      {"some other kind of file", "not a safetensors file"},
      {file_of("{" + x + "}").substr(0, 20), "cut short within its header"},
      {std::string(8, '\x7F') + "{}", "the limit is"},
      {file_of("{" + x + "}", "1"), "cut short"},
      {file_of("{" + x + "}", "123"), "too long"},
      {file_of("{" + x + "," + x + "}", "12"), "\"x\" appears twice"},
      {file_of("{" + x + "," + entry("y", "U8", "[2]", "[1,3]") + "}", "123"), "the one before ends at 2"},
      {file_of("{" + entry("x", "C64", "[2]", "[0,2]") + "}", "12"), "C64"},
      {file_of("{" + entry("x", "F32", "[2]", "[0,2]") + "}", "12"), "float32[2] takes 8"},
      {file_of("{" + entry("x", "U8", "[-2]", "[0,2]") + "}", "12"), "its shape is"},
      {file_of("{" + entry("x", "U8", "[2]", "[2,0]") + "}", "12"), "[begin, end]"},
      {file_of("{" + entry("x", "U8", "[4294967296,4294967296]", "[0,0]") + "}"), "2^63"},
      {file_of(R"({"x":1})"), "has no data_offsets"},
      {file_of(R"({"x":)" + std::string(1000000, '[')), "nests more than"},
      {file_of("{" + entry("x", "U8", to_string(Shape(26, 1)), "[0,1]") + "}", "1"), "at most 25"},
      {file_of("{" + entry("x", "U8", to_string(Shape(5000, 1)), "[0,1]") + "}", "1"),
       "more than 1000 values"},
      {file_of("{" + crowd + x + "}", "12"), "more than 140000 entries"},
      {file_of(R"({"x":tru})"), "not JSON"},
      {file_of(R"({"__metadata__":1})"), "must be an object"},
      {file_of(R"({"__metadata__":{"op":1}})"), "must be a string"},
  };
  for (const auto& bad : cases) EXPECT_REFUSED(parse(bad.first), bad.second);
}

TEST(CaseFile, ComesBackAsWritten) {
  const TemporaryDirectory directory;
  Call call(get_operator("DynamicMxQuant"));
  call.set_input("x", from_doubles(DType::BFloat16, {2}, {1, -2})).set_soc(Soc::Ascend950);
  call.set_attribute("dst_type", "e4m3").set_attribute("dst_type_max", 1e-6F);
  call.set_attribute("max_low_bound", std::numeric_limits<float>::infinity());
  write_case(directory / "case", call, {{"y", Tensor::zeros(DType::Float8E4M3, {2})}}, {{"note", "kept"}});

  EXPECT_EQ(read_safetensors(directory / "case").metadata["attrs"],
            R"({"axis": -1, "round_mode": "rint", "dst_type": 36, "blocksize": 32, "scale_alg": 0, )"
            R"("dst_type_max": 1e-06, "max_low_bound": "inf"})");
  const CaseFile read = read_case(directory / "case", get_operator);
  EXPECT_EQ(to_arguments(read.call), to_arguments(call));
  EXPECT_TRUE(identical(read.call.input("x"), call.input("x")));
  EXPECT_EQ(read.call.soc(), Soc::Ascend950);
  EXPECT_EQ(read.expected.at(0).name, "y");
  EXPECT_EQ(read.metadata, (Metadata{{"note", "kept"}}));

  call.set_input("x", Tensor::placeholder(DType::BFloat16, {2}));
  EXPECT_REFUSED(write_case(directory / "case", call), "x is only a type");
}

TEST(CaseFile, KeepsBoolsListsAndEveryDigitOfAReal) {
  const Operator op{.signature = {.name = "Pool",
                                  .attributes = {{"ceil", AttributeType::Bool},
                                                 {"strides", AttributeType::IntList},
                                                 {"scales", AttributeType::FloatList},
                                                 {"eps", AttributeType::Float}}}};
  Call call(op);
  apply_arguments(
      call, std::vector<std::string>{"ceil=True", "strides=(2,)", "scales=1,-inf", "eps=0.12345678901"});
  const std::string json = attributes_to_json(call);
  EXPECT_EQ(json, R"({"ceil": true, "strides": [2], "scales": [1.0,"-inf"], "eps": 0.12345678901})");
  Call read(op);
  set_attributes_from_json(read, json);
  EXPECT_THAT(to_arguments(read),
              ElementsAre("ceil=true", "strides=[2]", "scales=[1,-inf]", "eps=0.12345678901"));

  EXPECT_EQ(read.set_attribute("eps", 1e-6F).attribute("eps"), Attribute(1e-6));
  set_attribute_from_text(read, "strides", "[]");
  EXPECT_TRUE(read.integers("strides").empty());
  EXPECT_REFUSED(set_attribute_from_text(read, "strides", "1,2.5"),
                 "must be a list of at most 1000 integers");
  EXPECT_REFUSED(set_attribute_from_text(read, "ceil", "2"), "must be true or false");
}

TEST(CaseFile, KeepsTheTypeOfAnInputThatIsStoredAsBytes) {
  const TemporaryDirectory directory;
  Call call(get_operator("DynamicMxQuant"));
  write_case(directory / "case", call.set_input("x", from_doubles(DType::Float4E1M2, {1, 3}, {0.25, 1, -1})));
  EXPECT_TRUE(identical(read_case(directory / "case", get_operator).call.input("x"), call.input("x")));
}

TEST(CaseFile, TakesOtherSpellings) {
  const CaseFile read =
      to_case({{{"expected.MM_RES", Tensor::zeros(DType::Float32, {1})}},
               {{"op", "mhc_pre"}, {"attrs", R"({"outFlag": true, "normEps": 1, "hc_eps": null})"}}},
              get_operator);
  EXPECT_EQ(read.expected.at(0).name, "h_mix");
  EXPECT_EQ(read.call.integer("out_flag"), 1);
  EXPECT_EQ(read.call.real("norm_eps"), 1);
  EXPECT_EQ(read.call.real("hc_eps"), 1e-6F);
}

TEST(CaseFile, RefusesWhatItWouldHaveToGuess) {
  const auto with_attributes = [](const char* json) {
    return to_case({{}, {{"op", "MhcPre"}, {"attrs", json}}}, get_operator);
  };
  EXPECT_REFUSED(to_case({}, get_operator), "no 'op'");
  for (const char* key : {"attributes", "outFlag"}) {
    EXPECT_REFUSED(to_case({{}, {{"op", "MhcPre"}, {key, "1"}}}, get_operator), "would not be read");
  }
  EXPECT_REFUSED(with_attributes("[]"), "not a JSON object");
  EXPECT_REFUSED(with_attributes(R"({"eps": 1})"), "no attribute 'eps'");
  EXPECT_REFUSED(with_attributes(R"({"out_flag": 0.5})"), "must be a 64-bit integer");
  EXPECT_REFUSED(with_attributes(R"({"out_flag": 9223372036854775808})"), "must be a 64-bit integer");
  EXPECT_REFUSED(with_attributes(R"({"out_flag": 0, "outFlag": 1})"), "given twice");
  EXPECT_REFUSED(to_case({{{"expected.z", {}}}, {{"op", "MhcPre"}}}, get_operator), "no output 'z'");
}

}  // namespace
}  // namespace npuref::io
