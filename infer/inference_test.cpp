// Worked examples. That every rule is enforced, and that shapes match real outputs, is tested in properties/.
#include "npuref/infer/inference.h"

#include <gmock/gmock.h>

#include "npuref/io/arguments.h"
#include "npuref/io/test_support.h"
#include "npuref/io/text.h"
#include "npuref/runtime/operators.h"

namespace npuref {
namespace {

Call call_of(const Operator& op, std::string_view arguments) {
  const std::vector<std::string_view> words = io::split(arguments, ' ');
  Call call(op);
  io::apply_arguments(call, std::vector<std::string>(words.begin(), words.end()));
  return call;
}

// The shapes, with "!" after one that is not produced.
std::string shapes(const Operator& op, std::string_view arguments) {
  std::string text;
  for (const OutputType& type : infer(call_of(op, arguments))) {
    text += to_string(type.shape) + (type.produced ? "" : "!");
  }
  return text;
}

// What each broken limit is about.
std::string limits(const Operator& op, Soc soc, std::string_view arguments) {
  std::string text;
  for (const std::string& limit : device_limits(call_of(op, arguments), soc)) {
    const std::size_t begin = limit.find(": ") + 2;
    text += (text.empty() ? "" : ", ") + limit.substr(begin, limit.find_first_of(';', begin) - begin);
  }
  return text;
}

TEST(NsaCompress, CountsWindowsFromWhatIsKnown) {
  const auto of = [](const std::string& inputs) {
    return shapes(get_operator("NsaCompress"),
                  "compressBlockSize=32 compressStride=16 weight=f16[32,4] " + inputs);
  };
  EXPECT_EQ(of("input=f16[95,4,8] actSeqLen=i64[3]:0,31,95"), "[3, 4, 8]");
  EXPECT_EQ(of("input=f16[64,4,8] actSeqLen=i64[2]:32,32 actSeqLenType=1"), "[2, 4, 8]");
  EXPECT_EQ(of("input=f16[-2] actSeqLen=i64[1]:64"), "[3, 4, -1]");
  EXPECT_EQ(of("input=f16[64,4,8] actSeqLen=i64[1]"), "[-1, 4, 8]");
  EXPECT_EQ(of("input=f16[0,4,8] actSeqLen=i64[0]"), "[0, 4, 8]");
  const auto with_stride = [](const std::string& stride) {
    return shapes(
        get_operator("NsaCompress"),
        "input=f16[64,1,1] weight=f16[1,1] actSeqLen=i64[1]:64 compressBlockSize=1 compressStride=" + stride);
  };
  EXPECT_EQ(with_stride("4294967297"), "[1, 1, 1]");
  EXPECT_REFUSED(with_stride("0"), "NsaCompress: compressStride is 0; it must be positive [stride]");
}

TEST(NsaCompress, ReportsDeviceLimits) {
  const auto of = [](const std::string& arguments, Soc soc = Soc::Ascend910B) {
    return limits(get_operator("NsaCompress"), soc, arguments);
  };
  const std::string largest =
      "input=f16[128,128,256] weight=f16[128,128] actSeqLen=i64[1]:128 compressBlockSize=128 "
      "compressStride=128";
  EXPECT_EQ(of(largest), "");
  EXPECT_EQ(of(largest, Soc::Ascend950), "NsaCompress has no kernel for this chip");
  EXPECT_EQ(of("input=f16[144,129,272] weight=f16[144,129] actSeqLen=i64[1]:144 compressBlockSize=144 "
               "compressStride=160 actSeqLenType=1"),
            "compressBlockSize is 144, compressStride is 160, actSeqLenType is 1, N is 129, D is 272");
  EXPECT_EQ(of("input=f16[0,0,8] weight=f16[8,0] actSeqLen=i64[0] compressBlockSize=8 compressStride=8"),
            "compressBlockSize is 8, compressStride is 8, T is 0, B is 0, M is 0, N is 0, D is 8");
}

TEST(AttentionUpdate, SharesSizesBetweenShards) {
  const auto& op = get_operator("AttentionUpdate");
  EXPECT_EQ(shapes(op, "lse.0=f32[-1] lse.1=f32[64] go.0=f16[-2] go.1=f16[-1,128]"), "[64, 128][64]!");
  EXPECT_EQ(shapes(op, "lse.0=f32[-2] go.0=f16[7,-1] update_type=1"), "[7, -1][7]");
  EXPECT_REFUSED(shapes(op, "lse.0=f32[4] go.0=f16[5,8]"),
                 "go.0 has shape [5, 8]; it must be [N, D], here [4, -1]");
}

TEST(AttentionUpdate, ReportsDeviceLimits) {
  const auto& op = get_operator("AttentionUpdate");
  const auto broken = [&](std::size_t shards, Soc soc) {
    Call call(op);
    call.list("lse").assign(shards, Tensor::placeholder(DType::Float32, {1}));
    call.list("go").assign(shards, Tensor::placeholder(DType::Float32, {1, 512}));
    return device_limits(call, soc).size();
  };
  EXPECT_EQ(broken(16, Soc::Ascend950), 0U);
  EXPECT_EQ(broken(17, Soc::Ascend950), 1U);
  EXPECT_EQ(broken(128, Soc::Any), 0U);
  EXPECT_EQ(broken(129, Soc::Any), 2U);
  EXPECT_EQ(limits(op, Soc::Ascend950, "lse.0=f32[4294967296] go.0=f16[-1,520]"), "D is 520");
  EXPECT_EQ(limits(op, Soc::Ascend910B, "lse.0=f32[4294967296] go.0=f16[-1,12]"), "D is 12, N is 4294967296");
  EXPECT_EQ(limits(op, Soc::Ascend910B, "lse.0=f32[4294967295] go.0=f16[-1,0]"), "D is 0");
}

TEST(AttentionWorkerCombine, NeedsOnlyTheGraphsInputs) {
  const auto& op = get_operator("AttentionWorkerCombine");
  const std::string fixed = "schedule_context=i8[1024] layer_id=i32[-2] hidden_size=65 ";
  EXPECT_EQ(shapes(op, fixed + "expert_scales=f32[3,8] need_schedule=15"), "[3, 65][1][1024][-1, 3, 9]!");
  EXPECT_EQ(shapes(op, fixed + "expert_scales=u8[-2] token_dtype=4"), "[-1, 65][1][1024][-1, -1, -1]!");
  EXPECT_REFUSED(shapes(op, fixed + "expert_scales=f32[72057594037927936,1]"), "[size]");
  EXPECT_REFUSED(shapes(op, fixed + "expert_scales=f32[0,9223372036854775807]"), "[size]");
  EXPECT_EQ(
      shapes(
          op,
          "schedule_context=i8[1024] layer_id=i32[1] expert_scales=f32[-2] hidden_size=9223372036854775807"),
      "[-1, 9223372036854775807][1][1024][-1, -1, -1]!");
  EXPECT_REFUSED(shapes(op, fixed + "expert_scales=f32[3]"),
                 "has shape [3]; it must be [R, K] [scales_shape]");
  EXPECT_EQ(limits(op, Soc::Ascend950, fixed + "expert_scales=f32[0,65]"), "R is 0, K is 65");
  EXPECT_EQ(limits(op, Soc::Ascend950, fixed + "expert_scales=f32[1,64]"), "");
  EXPECT_EQ(limits(op, Soc::Ascend910B, fixed + "expert_scales=e8m0[1,1,4] token_dtype=2"),
            "K is 0, token_dtype is 2");
}

TEST(DynamicMxQuant, PairsBlocksAlongTheAxis) {
  const auto& op = get_operator("DynamicMxQuant");
  EXPECT_EQ(shapes(op, "x=bf16[96,2] axis=0"), "[96, 2][2, 2, 2]");
  EXPECT_EQ(shapes(op, "x=bf16[4,-1]"), "[4, -1][4, -1, 2]");
  EXPECT_EQ(shapes(op, "x=bf16[-2] axis=6"), "[-2][-2]");
  EXPECT_EQ(shapes(op, "x=bf16[9223372036854775807] blocksize=1"),
            "[9223372036854775807][4611686018427387904, 2]");
}

TEST(DynamicMxQuant, ReportsDeviceLimits) {
  const auto of = [](std::string_view arguments) {
    return limits(get_operator("DynamicMxQuant"), Soc::Any, arguments);
  };
  EXPECT_EQ(of("x=bf16[2] blocksize=1024 dst_type_max=12"), "");
  EXPECT_EQ(of("x=bf16[3] blocksize=1056 dst_type_max=12.5"),
            "blocksize is 1056, x's last dim is 3, dst_type_max is 12.5");
  EXPECT_EQ(of("x=f32[31,2] axis=0 blocksize=64"), "blocksize is 64, x's length along axis is 31");
  EXPECT_EQ(of("x=f16[2] scale_alg=2 blocksize=64 dst_type_max=5"), "blocksize is 64, dst_type_max is 5");
  EXPECT_EQ(of("x=f16[3] dst_type=e4m3 round_mode=floor blocksize=48"),
            "blocksize is 48, round_mode is 'floor'");
}

TEST(MhcPre, TellsTheFormFromWhatIsKnown) {
  const auto h_res = [](std::string_view inputs) {
    return to_string(infer(call_of(get_operator("MhcPre"), inputs))[2].shape);
  };
  EXPECT_EQ(h_res("x=bf16[8,4,64] phi=f32[-1,256] alpha=f32[3] bias=f32[-1]"), "[-2]");
  EXPECT_EQ(h_res("x=bf16[8,-1,64] phi=f32[24,-1] alpha=f32[-1] bias=f32[24]"), "[-2]");
  Call on_950 = call_of(get_operator("MhcPre"), "x=bf16[8,4,64] phi=f32[-1,256] alpha=f32[3] bias=f32[-1]");
  EXPECT_EQ(infer(on_950.set_soc(Soc::Ascend950))[2].shape, (Shape{8, 4, 4}));
  EXPECT_EQ(h_res("x=bf16[8,4,64] phi=f32[-2] alpha=f32[3] bias=f32[32]"), "[8, 24]");
  EXPECT_EQ(h_res("x=bf16[8,4,64] phi=f32[8,256] alpha=f32[-1] bias=f32[8]"), "[0]");
  EXPECT_EQ(h_res("x=bf16[8,-1,64] phi=f32[24,-1] alpha=f32[3] bias=f32[24]"), "[8, -1, -1]");
  EXPECT_EQ(h_res("x=bf16[8,-1,64] phi=f32[32,-1] alpha=f32[3] bias=f32[32]"), "[8, -1]");
  EXPECT_EQ(h_res("x=bf16[8,1,64] phi=f32[3,64] alpha=f32[3] bias=f32[3]"), "[8, 1, 1]");
  EXPECT_EQ(h_res("x=bf16[-2] phi=f32[8,256] alpha=f32[2] bias=f32[8]"), "[-2]");
  EXPECT_REFUSED(h_res("x=bf16[8,-1,64] phi=f32[25,-1] alpha=f32[3] bias=f32[25]"), "[form]");
  EXPECT_REFUSED(h_res("x=bf16[8,4,-1] phi=f32[24,255] alpha=f32[3] bias=f32[24]"), "[phi_shape]");
  EXPECT_REFUSED(h_res("x=bf16[8,4294967296,1] phi=f32[24,-1] alpha=f32[3] bias=f32[24]"), "[form]");
  EXPECT_REFUSED(h_res("x=bf16[0,4294967296,4294967296] phi=f32[-2] alpha=f32[3] bias=f32[-1]"), "[size]");
}

TEST(MhcPre, ReportsDeviceLimits) {
  const auto of = [](Soc soc, const std::string& inputs) {
    return limits(get_operator("MhcPre"), soc, "alpha=f32[3] bias=f32[-1] " + inputs);
  };
  EXPECT_EQ(of(Soc::Ascend950, "x=bf16[0,4,16400] phi=f32[32,-1]"),
            "the token count is 0, D is 16400, K is 32");
  EXPECT_EQ(of(Soc::Ascend950, "x=bf16[1,5,24] phi=f32[-2]"), "n is 5, D is 24");
  EXPECT_EQ(of(Soc::Ascend910B, "x=bf16[1,6,64] phi=f32[-2] op_impl_mode=1"),
            "n is 6, D is 64, op_impl_mode is 1");
  EXPECT_EQ(of(Soc::Ascend910B, "x=bf16[1,4,100096] phi=f32[32,-1]"), "D is 100096");
  EXPECT_EQ(of(Soc::Ascend950, "x=bf16[1,4,16384] phi=f32[-2]"), "");
  // Neither a multiple nor in range.
  EXPECT_EQ(of(Soc::Ascend950, "x=bf16[1,4,16385] phi=f32[-2]"), "D is 16385, D is 16385");
  EXPECT_EQ(of(Soc::Ascend910B, "x=bf16[1,4,100001] phi=f32[-2]"), "D is 100001, D is 100001");
}

// Generated cases go through the same defaults on both back ends, so no property can see a wrong one.
TEST(Signatures, HaveTheVendorsDefaults) {
  const auto defaults = [](const Operator& op) {
    std::string text;
    for (const AttributeSpec& spec : op.signature.attributes)
      text += (spec.default_value.index() == 0 ? "-" : to_string(spec.default_value)) + " ";
    return text;
  };
  EXPECT_EQ(defaults(get_operator("NsaCompress")), "TND - - 0 ");
  EXPECT_EQ(defaults(get_operator("AttentionWorkerCombine")), "- 0 0 ");
  EXPECT_EQ(defaults(get_operator("DynamicMxQuant")), "-1 rint 40 32 0 0 0 ");
  EXPECT_EQ(defaults(get_operator("AttentionUpdate")), "0 - ");
  EXPECT_EQ(defaults(get_operator("MhcPre")), "0 1e-06 1e-06 0 ");
}

TEST(ValidateForRun, NeedsValuesAndCpuInputs) {
  EXPECT_REFUSED(validate_for_run(call_of(get_operator("DynamicMxQuant"), "x=bf16[2]")), "x is only a type");
  const auto& op = get_operator("AttentionWorkerCombine");
  Call call = call_of(op, "layer_id=i32[1]:0 expert_scales=f32[1,1]:1 hidden_size=1");
  call.set_input("schedule_context", Tensor::zeros(DType::Int8, {1024}));
  EXPECT_REFUSED(validate_for_run(call), "input token_data is missing");
  call.set_input("token_data", Tensor::zeros(DType::Float16, {1, 1, 2, 1})).set_attribute("need_schedule", 1);
  EXPECT_REFUSED(validate_for_run(call), "input token_info is missing");
}

}  // namespace
}  // namespace npuref
