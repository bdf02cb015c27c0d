// Runs each operator past 2^31 elements, and checks the far end against the same data in a small call.
#include "npuref/bench/workloads.h"
#include "npuref/judge/judge.h"
#include "npuref/kernels/test_support.h"

namespace npuref::kernels {
namespace {

constexpr std::int64_t kElements = (1LL << 31) + (1 << 22);

// The last `count` entries along `axis`, before which every dim is 1.
Tensor last(const Tensor& tensor, std::int64_t count, std::size_t axis = 0) {
  Shape shape = tensor.shape();
  shape[axis] = count;
  return Tensor::view(tensor.dtype(), shape, tensor.bytes().last(byte_size(tensor.dtype(), shape)).data());
}

// Every output of `far_end` must be right, and be how the same output of `whole` ends.
void expect_same_end(const Call& whole, const Call& far_end) {
  const NamedTensors outputs = run(whole);
  const NamedTensors expected = run(far_end);
  const verify::Judgement judgement = verify::judge(far_end, expected);
  EXPECT_TRUE(judgement.passed()) << judgement.summary();
  NamedTensors ends;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    ends.push_back({outputs[i].name, last(outputs[i].tensor, expected[i].tensor.shape()[0])});
  }
  expect_same_bytes(ends, expected);
}

TEST(PastTwoToThe31, NsaCompress) {
  const Call whole =
      bench::make_call(bench::Compress{.sequences = kElements / (512 * 512), .length = 512, .width = 128});
  Call far_end = whole;
  far_end.set_input("input", last(whole.input("input"), 512))
      .set_input("actSeqLenOptional", Tensor::of<std::int64_t>(DType::Int64, {512}));
  expect_same_end(whole, far_end);
}

TEST(PastTwoToThe31, AttentionWorkerCombine) {
  const Call whole = bench::make_call(
      bench::Combine{.tokens = kElements / 4096, .experts = 0, .hidden = 4096, .dtype = DType::Float8E4M3});
  Call far_end = whole;
  far_end.set_input("token_data", last(whole.input("token_data"), 8, 1))
      .set_input("expert_scales", last(whole.input("expert_scales"), 8));
  expect_same_end(whole, far_end);
}

TEST(PastTwoToThe31, DynamicMxQuant) {
  const Call base = bench::make_call(bench::Quant{.shape = {kElements}, .axis = 0});
  for (const std::int64_t inner : {1, 4, 4096}) {
    Call whole = base;
    whole.set_input("x", base.input("x").reinterpreted(DType::BFloat16, {kElements / inner, inner}));
    Call far_end = whole;
    expect_same_end(whole, far_end.set_input("x", last(whole.input("x"), 256)));
  }
}

TEST(PastTwoToThe31, AttentionUpdate) {
  Call whole = bench::make_call(bench::Update{.rows = kElements / 512, .width = 512, .shards = 1});
  // A second shard that takes no more memory.
  for (const char* name : {"lse", "go"}) whole.list(name).push_back(whole.input(name));
  Call far_end = whole;
  for (const char* name : {"lse", "go"}) far_end.list(name).assign(2, last(whole.input(name), 64));
  expect_same_end(whole, far_end);
}

TEST(PastTwoToThe31, MhcPre) {
  const Call whole = bench::make_call(bench::Mhc{.tokens = kElements / 4096, .width = 1024, .gamma = true});
  Call far_end = whole;
  expect_same_end(whole, far_end.set_input("x", last(whole.input("x"), 8)));
}

}  // namespace
}  // namespace npuref::kernels
