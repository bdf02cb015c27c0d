#include "npuref/io/arguments.h"

#include "npuref/core/convert.h"
#include "npuref/infer/inference.h"
#include "npuref/io/case_file.h"
#include "npuref/io/npy.h"
#include "npuref/io/output_file.h"
#include "npuref/io/temporary_directory.h"
#include "npuref/io/test_support.h"
#include "npuref/runtime/operators.h"

namespace npuref::io {
namespace {

using testing::ElementsAre;
using Words = std::vector<std::string>;

class Arguments : public testing::Test {
 protected:
  std::string at_file(const std::string& name, const std::string& contents) {
    write_file(directory_ / name, contents);
    return "@" + (directory_ / name).string();
  }
  Tensor x(const std::string& value) {
    apply_arguments(call_, Words{"x=" + value});
    return call_.input("x");
  }
  Tensor y(DType dtype, const std::string& value) {
    const NamedTensors types = {{"y", Tensor::placeholder(dtype, {2, 2})}};
    return read_output_arguments(call_.signature(), types, Words{"mxscale=@unproduced", "Y=" + value})
        .at(1)
        .tensor;
  }
  Tensor npy(const std::string& file) { return parse_npy(Bytes::of(file)).clone(); }

  TemporaryDirectory directory_;
  Call call_{get_operator("DynamicMxQuant")};
  const std::string one_two_ = std::string("\x80\x3F\x00\x40", 4);  // in bfloat16
};

TEST_F(Arguments, SetAttributes) {
  apply_arguments(call_, Words{"axis=-2", "roundMode=floor", "dst_type=float8_e5m2", "dst_type_max=+7.5"});
  EXPECT_THAT(to_arguments(call_),
              testing::IsSupersetOf({"axis=-2", "round_mode=floor", "dst_type=35", "dst_type_max=7.5"}));
  EXPECT_REFUSED(apply_arguments(call_, Words{"axis=1.5"}), "axis is '1.5'; it must be a 64-bit integer");
  EXPECT_REFUSED(apply_arguments(call_, Words{"axis=1", "Axis=2"}), "given twice");
  EXPECT_REFUSED(apply_arguments(call_, Words{"axes=1"}), "its inputs are x, and its attributes axis");
  EXPECT_REFUSED(apply_arguments(call_, Words{"dir/a=b"}), "NAME=VALUE");
}

TEST_F(Arguments, GiveTypesAndSmallTensors) {
  EXPECT_EQ(type_string(x("BF16[8, -1]")), "bfloat16[8,-1]");
  EXPECT_FALSE(x("bf16[]").has_data());
  EXPECT_TRUE(x("bf16[0,4]").has_data());
  EXPECT_THAT(x("int64[2]:9007199254740993,-1").as<std::int64_t>(), ElementsAre(9007199254740993, -1));
  EXPECT_THAT(to_doubles(x("e2m1[3]:0.5,-6,1")), ElementsAre(0.5, -6, 1));
  for (const DType dtype : all_dtypes())
    EXPECT_THAT(to_doubles(x(type_string(dtype, {}) + ":1")), ElementsAre(1));
  EXPECT_REFUSED(x("int8[1]:128"), "not a value of int8");
  EXPECT_REFUSED(x("f32[4000000000,4000000]:1"), "1 values are given");
  EXPECT_REFUSED(x("bf17[1]"), "not a dtype");
  EXPECT_REFUSED(x("bf16"), "not a tensor type");
  EXPECT_REFUSED(x("bf16[1" + std::string(30, ',') + "]"), "the limit is 25");
}

TEST_F(Arguments, NumberListMembers) {
  Call call(get_operator("AttentionUpdate"));
  apply_arguments(call, Words{"go.1=f32[1]:2", "go.0=f32[1]:1"});
  apply_arguments(call, Words{"go.1=" + at_file("a.bin", one_two_)});
  EXPECT_THAT(to_doubles(call.list("go").at(0)), ElementsAre(1));
  EXPECT_THAT(call.list("go").at(1).as<std::uint32_t>(), ElementsAre(0x40003F80));
}

TEST_F(Arguments, ReadFiles) {
  const std::string raw = at_file("a@b:c.bin", one_two_);
  EXPECT_REFUSED(x(raw), "a raw file needs its type");
  EXPECT_REFUSED(x("bf16[3]" + raw), "it has 4 bytes, but bfloat16[3] takes 6");
  EXPECT_THAT(to_doubles(x("bf16[1,2]" + raw)), ElementsAre(1, 2));
  EXPECT_THAT(to_doubles(x(at_file("v.npy", npy_file("<V2", "(2,)", one_two_)))), ElementsAre(1, 2));
  EXPECT_THAT(to_doubles(x("bf16" + at_file("u.npy", npy_file("<u2", "(2,)", one_two_)))), ElementsAre(1, 2));
  EXPECT_THAT(to_doubles(x("e2m1" + at_file("n.npy", npy_file("|V1", "(3,)", "\1\2\17")))),
              ElementsAre(0.5, 1, -6));
  EXPECT_REFUSED(x("bf16" + at_file("h.npy", npy_file("<f2", "(2,)", one_two_))), "it holds float16[2]");
  EXPECT_REFUSED(x("bf16[3,2]" + at_file("t.npy", npy_file("<V2", "(2, 3)", "123456789012"))),
                 "it holds bfloat16[2,3]");
  EXPECT_REFUSED(x(at_file("a.pt", "")), "torch.save");

  write_outputs(directory_ / "s.safetensors", {{"w", Tensor::zeros(DType::Int8, {})}, {"x", x("f32[1]:3")}});
  EXPECT_THAT(to_doubles(x("@" + (directory_ / "s.safetensors").string())), ElementsAre(3));
}

TEST_F(Arguments, TypeRawOutputsOnlyIfTheSizeIsRight) {
  EXPECT_EQ(type_string(y(DType::Float8E4M3, at_file("y", "1234"))), "float8_e4m3fn[2,2]");
  EXPECT_EQ(type_string(y(DType::Float4E2M1, at_file("y", "12"))), "float4_e2m1[2,2]");
  EXPECT_EQ(type_string(y(DType::Float4E2M1, at_file("y", "\1\2\3\4"))), "uint8[2,2]");
  EXPECT_EQ(type_string(y(DType::Float4E2M1, at_file("y", "1"))), "float4_e2m1[2]");
  EXPECT_EQ(type_string(y(DType::Float16, at_file("y", "123456"))), "float16[3]");
  EXPECT_EQ(type_string(y(DType::Float16, at_file("y", "123"))), "uint8[3]");
  EXPECT_EQ(type_string(y(DType::Float16, at_file("y", ""))), "float16[0]");
  EXPECT_EQ(type_string(y(DType::Float16, "bf16[2,2]" + at_file("y", "12345678"))), "bfloat16[2,2]");
  EXPECT_REFUSED(y(DType::Float16, "f16[2,2]"), "it has no values");
}

TEST_F(Arguments, NpyInAnyOrder) {
  EXPECT_THAT(to_doubles(npy(npy_file("|i1", "(2, 3)", "\1\4\2\5\3\6", true))),
              ElementsAre(1, 2, 3, 4, 5, 6));
  EXPECT_THAT(to_doubles(npy(npy_file(">i2", "()", "\1\2"))), ElementsAre(258));
  EXPECT_EQ(type_string(npy(npy_file("<f1", "(0, 2)", "", true))), "float8_e5m2[0,2]");
}

TEST_F(Arguments, MalformedNpyIsRefused) {
  EXPECT_REFUSED(npy("not a NumPy file"), "not an .npy");
  EXPECT_REFUSED(npy(npy_file("|O", "()", "")), "no operator uses");
  EXPECT_REFUSED(npy(npy_file("<f4", "(2,)", "1234")), "takes 8");
  EXPECT_REFUSED(npy(npy_file("<f4", "(-1,)", "1234")), "negative dim");
  EXPECT_REFUSED(npy(npy_file("<f4", "(1,)", "1234").substr(0, 30)), "cut short");
  EXPECT_REFUSED(npy(std::string("\x93NUMPY\2\0\0\0\0\1", 12)), "the limit is");
  EXPECT_REFUSED(npy(std::string("\x93NUMPY\1\0\2\0{}", 12)), "no 'descr'");
}

}  // namespace
}  // namespace npuref::io
