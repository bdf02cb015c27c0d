// Times the smallest calls that a chip takes, through the C++ API and through both phases of aclnn.
#include <benchmark/benchmark.h>

#include <iostream>
#include <stdexcept>

#include "acl/acl.h"
#include "aclnnop/aclnn_attention_update.h"
#include "aclnnop/aclnn_dynamic_mx_quant.h"
#include "aclnnop/aclnn_mhc_pre.h"
#include "aclnnop/aclnn_nsa_compress.h"
#include "npuref/runtime/ops.h"

namespace npuref::bench {
namespace {

using enum DType;

void check(int status) {
  if (status != 0) throw std::runtime_error(aclGetRecentErrMsg());
}

// Zeros, as each interface takes them.
struct Operand {
  Operand(DType dtype, const Shape& shape) {
    void* memory = nullptr;
    const std::size_t bytes = byte_size(dtype, shape);
    check(aclrtMalloc(&memory, bytes, ACL_MEM_MALLOC_HUGE_FIRST));
    check(aclrtMemset(memory, bytes, 0, bytes));
    cpp = Tensor::view(dtype, shape, memory);
    acl = aclCreateTensor(shape.data(), shape.size(), static_cast<aclDataType>(dtype), nullptr, 0,
                          ACL_FORMAT_ND, shape.data(), shape.size(), memory);
  }

  Tensor cpp;
  aclTensor* acl;
};

void add_pair(const std::string& name, const auto& through_cpp, auto prepare, auto launch,
              auto... arguments) {
  benchmark::RegisterBenchmark((name + "/c++").c_str(), [=](benchmark::State& state) {
    for ([[maybe_unused]] auto turn : state) through_cpp();
  });
  benchmark::RegisterBenchmark((name + "/aclnn").c_str(), [=](benchmark::State& state) {
    for ([[maybe_unused]] auto turn : state) {
      std::uint64_t size = 0;
      aclOpExecutor* executor = nullptr;
      check(prepare(arguments..., &size, &executor));
      check(launch(nullptr, size, executor, nullptr));
    }
  });
}

void add_attention_update(int shards) {
  std::vector<Tensor> lse;
  std::vector<Tensor> go;
  std::vector<aclTensor*> handles(2 * shards);
  for (int i = 0; i < shards; ++i) {
    const Operand one_lse(Float32, {1});
    const Operand one_go(BFloat16, {1, 128});
    lse.push_back(one_lse.cpp);
    go.push_back(one_go.cpp);
    handles[i] = one_lse.acl;
    handles[shards + i] = one_go.acl;
  }
  const Operand out(BFloat16, {1, 128});
  add_pair(
      "AttentionUpdate/" + std::to_string(shards) + "_shards",
      [=] { attention_update(lse, go, {}, {out.cpp}); }, aclnnAttentionUpdateGetWorkspaceSize,
      aclnnAttentionUpdate, aclCreateTensorList(handles.data(), shards),
      aclCreateTensorList(&handles[shards], shards), 0, out.acl, nullptr);
}

void add_dynamic_mx_quant() {
  const Operand x(BFloat16, {1, 64});
  const Operand y(Float8E4M3, {1, 64});
  const Operand scales(Float8E8M0, {1, 1, 2});
  add_pair(
      "DynamicMxQuant", [=] { dynamic_mx_quant(x.cpp, {.dst_type = Float8E4M3}, {y.cpp, scales.cpp}); },
      aclnnDynamicMxQuantGetWorkspaceSize, aclnnDynamicMxQuant, x.acl, -1, const_cast<char*>("rint"), 36, 32,
      0, y.acl, scales.acl);
}

void add_mhc_pre() {
  const std::vector<Operand> in = {
      {BFloat16, {1, 4, 16}}, {Float32, {24, 64}}, {Float32, {3}}, {Float32, {24}}, {Float32, {4, 16}}};
  const std::vector<Operand> out = {{BFloat16, {1, 16}}, {Float32, {1, 4}},  {Float32, {1, 4, 4}},
                                    {Float32, {1}},      {Float32, {1, 24}}, {Float32, {1, 4}}};
  add_pair(
      "MhcPre",
      [=] {
        mhc_pre(in[0].cpp, in[1].cpp, in[2].cpp, in[3].cpp, in[4].cpp, {.out_flag = true},
                {out[0].cpp, out[1].cpp, out[2].cpp, out[3].cpp, out[4].cpp, out[5].cpp});
      },
      aclnnMhcPreGetWorkspaceSize, aclnnMhcPre, in[0].acl, in[1].acl, in[2].acl, in[3].acl, in[4].acl, 1e-6,
      1e-6, out[0].acl, out[1].acl, out[2].acl, out[3].acl, out[4].acl, out[5].acl);
}

void add_nsa_compress() {
  const Operand input(Float16, {16, 1, 16});
  const Operand weight(Float16, {16, 1});
  const Operand out(Float16, {1, 1, 16});
  const Tensor ends = Tensor::of(Int64, Shape{16});
  add_pair(
      "NsaCompress", [=] { nsa_compress(input.cpp, weight.cpp, ends, {16, 16}, out.cpp); },
      aclnnNsaCompressGetWorkspaceSize, aclnnNsaCompress, input.acl, weight.acl,
      aclCreateIntArray(ends.as<std::int64_t>().data(), 1), const_cast<char*>("TND"), 16, 16, 0, out.acl);
}

}  // namespace
}  // namespace npuref::bench

int main(int argc, char** argv) try {
  benchmark::Initialize(&argc, argv);
  for (const int shards : {2, 16}) npuref::bench::add_attention_update(shards);
  npuref::bench::add_dynamic_mx_quant();
  npuref::bench::add_mhc_pre();
  npuref::bench::add_nsa_compress();
  benchmark::RunSpecifiedBenchmarks();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
