#include <algorithm>
#include <array>
#include <cstdlib>
#include <random>
#include <thread>

#include "aclnnop/aclnn_attention_update.h"
#include "aclnnop/aclnn_attention_worker_combine.h"
#include "aclnnop/aclnn_dynamic_mx_quant.h"
#include "aclnnop/aclnn_mhc_pre.h"
#include "aclnnop/aclnn_mhc_sinkhorn.h"
#include "aclnnop/aclnn_nsa_compress.h"
#include "aclnnop/aclnn_rms_norm_dynamic_mx_quant.h"
#include "npuref/core/convert.h"
#include "npuref/infer/schedule_context.h"
#include "npuref/runtime/aclnn/test_support.h"
#include "npuref/runtime/run.h"

namespace npuref::aclnn {
namespace {

using enum DType;
using testing::Each;
using testing::ElementsAre;

class Aclnn : public testing::Test {
 protected:
  void SetUp() override { use_chip("any"); }
  void TearDown() override {
    for (const aclTensor* tensor : tensors_) aclDestroyTensor(tensor);
    for (void* memory : memories_) aclrtFree(memory);
    aclGetRecentErrMsg();
    use_chip("");
  }

  static void use_chip(const char* name) {
    setenv("NPUREF_SOC", name, 1);
    ASSERT_EQ(aclnnInit(nullptr), 0);
  }

  // A tensor in memory from aclrtMalloc, with every element at `value`.
  Tensor filled(DType dtype, const Shape& shape, double value = 0) {
    void*& memory = memories_.emplace_back();
    EXPECT_EQ(aclrtMalloc(&memory, byte_size(dtype, shape), ACL_MEM_MALLOC_HUGE_FIRST), 0);
    Tensor tensor = Tensor::view(dtype, shape, memory);
    write_values(tensor, 0, std::vector(tensor.size(), value));
    return tensor;
  }

  aclTensor* view(Tensor storage, const Shape& shape, const Shape& strides = {}, std::int64_t offset = 0,
                  aclFormat format = ACL_FORMAT_ND) {
    return tensors_.emplace_back(
        aclCreateTensor(shape.data(), shape.size(), static_cast<aclDataType>(storage.dtype()),
                        strides.empty() ? nullptr : strides.data(), offset, format, storage.shape().data(),
                        storage.shape().size(), storage.mutable_bytes().data()));
  }
  aclTensor* whole(const Tensor& tensor) { return view(tensor, tensor.shape()); }
  aclTensor* fresh(DType dtype, const Shape& shape, double value = 0) {
    return whole(filled(dtype, shape, value));
  }

  int prepare_quant(const aclTensor* x, const aclTensor* y, const aclTensor* scales, int dst_type = 36) {
    return aclnnDynamicMxQuantGetWorkspaceSize(x, -1, nullptr, dst_type, 32, 0, y, scales, &size_,
                                               &executor_);
  }
  int launch_quant() { return aclnnDynamicMxQuant(nullptr, 0, executor_, nullptr); }

  std::uint64_t size_ = 1;
  aclOpExecutor* executor_ = nullptr;

 private:
  std::vector<void*> memories_;
  std::vector<aclTensor*> tensors_;
};

// A valid DynamicMxQuant call, of which each test spoils one thing.
class Quant : public Aclnn {
 protected:
  Tensor x_ = filled(BFloat16, {2, 4}, 3);
  Tensor y_ = filled(Float8E4M3, {2, 4}, 1);
  aclTensor* x = whole(x_);
  aclTensor* y = whole(y_);
  aclTensor* scales = fresh(Float8E8M0, {2, 1, 2});
};

TEST_F(Quant, NullPointersAreNamed) {
  EXPECT_TRUE(refused(prepare_quant(nullptr, y, scales), 161001, "GetWorkspaceSize: x is a null pointer"));
  EXPECT_TRUE(refused(prepare_quant(x, y, nullptr), 161001, "mxscaleOut is a null pointer"));
  EXPECT_TRUE(
      refused(aclnnDynamicMxQuantGetWorkspaceSize(x, -1, nullptr, 36, 32, 0, y, scales, nullptr, &executor_),
              161001, "workspaceSize"));
  EXPECT_TRUE(
      refused(aclnnDynamicMxQuantGetWorkspaceSize(x, -1, nullptr, 36, 32, 0, y, scales, &size_, nullptr),
              161001, "executor"));
  EXPECT_TRUE(refused(launch_quant(), 161001, "executor is a null pointer"));
  EXPECT_EQ(aclCreateTensor(nullptr, 1, ACL_FLOAT, nullptr, 0, ACL_FORMAT_ND, nullptr, 0, nullptr), nullptr);
  EXPECT_TRUE(refused(0, 0, "viewDims is a null pointer"));
}

TEST_F(Quant, WrongOperandsAreRefusedInTheFirstPhase) {
  const std::vector<std::pair<aclTensor*, std::string_view>> wrong_y = {
      {view(y_, {8}), "yOut is float8_e4m3fn[8]; it must be float8_e4m3fn[2,4]"},
      {fresh(UInt8, {2, 4}), "yOut is uint8[2,4]"},
      {view(y_, {2, 4}, {}, 1), "reach element 8, outside its storage"},
      {view(y_, {2, 4}, {-4, 1}, 3), "reach element -1"},
      {view(y_, {2, 4}, {INT64_MAX, 1}), "yOut reaches further"},
      {view(y_, {2, -1}), "no dim may be negative"},
      {view(y_, {2, 4}, {}, 0, ACL_FORMAT_FRACTAL_NZ), "yOut has format 29"},
      {whole(Tensor::placeholder(static_cast<DType>(ACL_HIFLOAT8), {2, 4})), "yOut has dtype 34"},
      {reinterpret_cast<aclTensor*>(&size_), "yOut was never created"}};
  for (const auto& [tensor, words] : wrong_y)
    EXPECT_TRUE(refused(prepare_quant(x, tensor, scales), 161002, words));
  EXPECT_TRUE(refused(prepare_quant(x, y, scales, 2), 161002, "dst_type is 2"));
  EXPECT_EQ(executor_, nullptr);
}

TEST_F(Quant, TheChipsLimitsHold) {
  EXPECT_TRUE(
      refused(aclnnDynamicMxQuantGetWorkspaceSize(x, -1, nullptr, 36, 8, 0, y, scales, &size_, &executor_),
              161002, "ascend950: blocksize is 8"));
  use_chip("Ascend910B");
  EXPECT_STREQ(aclrtGetSocName(), "Ascend910B");
  EXPECT_TRUE(refused(prepare_quant(x, y, scales), 161002, "no kernel for this chip"));
}

TEST_F(Quant, AnExecutorRunsOnceAndReadsMemoryOnlyThen) {
  ASSERT_EQ(prepare_quant(x, y, scales), 0);
  EXPECT_EQ(size_, 0);
  EXPECT_THAT(to_doubles(y_), Each(1));
  write_values(x_, 0, std::vector(8, 5.0));
  EXPECT_EQ(aclDestroyTensor(x), 0);
  EXPECT_TRUE(refused(aclnnMhcPre(nullptr, 0, executor_, nullptr), 161002, "made for DynamicMxQuant"));
  EXPECT_TRUE(refused(aclnnDynamicMxQuant(nullptr, 0, executor_, y), 161002, "stream was never created"));
  EXPECT_EQ(launch_quant(), 0);
  EXPECT_THAT(to_doubles(y_), Each(320));
  EXPECT_TRUE(refused(launch_quant(), 161002, "aclSetAclOpExecutorRepeatable"));
  EXPECT_TRUE(refused(aclDestroyAclOpExecutor(executor_), 161002, "has been used"));
  EXPECT_TRUE(refused(aclDestroyTensor(x), 161002, "destroyed"));
}

TEST_F(Quant, ARepeatableExecutorFollowsNewAddresses) {
  aclTensor* late = whole(Tensor::placeholder(BFloat16, {2, 4}));
  ASSERT_EQ(prepare_quant(late, y, scales), 0);
  ASSERT_EQ(aclSetAclOpExecutorRepeatable(executor_), 0);
  EXPECT_TRUE(refused(launch_quant(), 161001, "the address of x is a null pointer"));
  for (const double value : {5, 7}) {
    Tensor result = filled(Float8E4M3, {2, 4});
    EXPECT_EQ(aclSetInputTensorAddr(executor_, 0, late, filled(BFloat16, {8}, value).mutable_bytes().data()),
              0);
    EXPECT_EQ(aclSetOutputTensorAddr(executor_, 0, y, result.mutable_bytes().data()), 0);
    EXPECT_EQ(launch_quant(), 0);
    EXPECT_THAT(to_doubles(result), Each(64 * value));
  }
  EXPECT_TRUE(refused(aclSetTensorAddr(executor_, 0, x, nullptr), 161002, "not one of those"));
  EXPECT_EQ(aclDestroyAclOpExecutor(executor_), 0);
  EXPECT_TRUE(refused(launch_quant(), 161002, "destroyed"));
}

TEST_F(Quant, MemoryThatIsShortFreedOrSharedIsNotTouched) {
  ASSERT_EQ(prepare_quant(x, y, scales), 0);
  ASSERT_EQ(aclSetRawTensorAddr(x, x_.mutable_bytes().data() + 2), 0);
  EXPECT_TRUE(refused(launch_quant(), 161002, "x needs 16 bytes from byte 2 of its allocation"));
  ASSERT_EQ(aclrtFree(x_.mutable_bytes().data()), 0);
  EXPECT_TRUE(refused(launch_quant(), 161002, "the memory of x has been freed"));

  x = fresh(BFloat16, {2, 4}, 3);
  ASSERT_EQ(prepare_quant(x, view(y_, {2, 4}, {1, 1}), scales), 0);
  EXPECT_TRUE(refused(launch_quant(), 161002, "yOut overlaps itself"));
  for (const Shape& strides : {Shape{}, Shape{1, 1, 2}}) {
    ASSERT_EQ(prepare_quant(x, y, view(y_.reinterpreted(Float8E8M0, {8}), {2, 1, 2}, strides)), 0);
    EXPECT_TRUE(refused(launch_quant(), 161002, "overlaps that for y"));
  }
  EXPECT_THAT(to_doubles(y_), Each(1));
}

TEST_F(Quant, ThreadsCallAtOnce) {
  std::vector<std::jthread> threads;
  for (const double value : {5, 6, 7}) {
    const Tensor result = filled(Float8E4M3, {2, 4});
    threads.emplace_back([=, in = fresh(BFloat16, {2, 4}, value), out = whole(result),
                          scale = fresh(Float8E8M0, {2, 1, 2})] {
      for (int turn = 0; turn < 200; ++turn) {
        std::uint64_t size = 0;
        aclOpExecutor* executor = nullptr;
        ASSERT_EQ(
            aclnnDynamicMxQuantGetWorkspaceSize(in, -1, nullptr, 36, 32, 0, out, scale, &size, &executor), 0);
        ASSERT_EQ(aclnnDynamicMxQuant(nullptr, 0, executor, nullptr), 0);
      }
      EXPECT_THAT(to_doubles(result), Each(64 * value));
    });
  }
}

// Where the elements of a matrix lie in a storage.
struct Layout {
  Shape strides;
  std::int64_t offset = 0;
  std::int64_t size = 0;

  std::int64_t place(std::int64_t index, std::int64_t columns) const {
    return offset + index / columns * strides[0] + index % columns * strides[1];
  }
};

// Padded, transposed, stepped and reversed at random; 4-bit rows stay whole bytes.
Layout draw_layout(std::mt19937& random, const Shape& shape, bool packed) {
  const std::int64_t unit = packed ? 2 : 1;
  const std::size_t inner = packed ? 1 : random() % 2;
  Layout layout{Shape(2), unit * static_cast<std::int64_t>(random() % 3)};
  layout.strides[inner] = packed ? 1 : 1 + random() % 2;
  layout.strides[1 - inner] = layout.strides[inner] * shape[inner] + unit * (random() % 3);
  layout.size = layout.offset + layout.strides[1 - inner] * shape[1 - inner] + 2;
  for (std::size_t axis = 0; axis < (packed ? 1 : 2); ++axis) {
    if (random() % 3 != 0) continue;
    layout.offset += layout.strides[axis] * (shape[axis] - 1);
    layout.strides[axis] *= -1;
  }
  return layout;
}

TEST_F(Aclnn, AnyStridesGiveTheDenseResultAndLeaveTheGaps) {
  std::mt19937 random(1);
  for (int turn = 0; turn < 300; ++turn) {
    SCOPED_TRACE(turn);
    const DType dtype = turn % 2 == 0 ? Float8E4M3 : Float4E2M1;
    const Shape shape = {1 + turn % 3, 2 + 2 * static_cast<std::int64_t>(random() % 20)};
    const Layout from = draw_layout(random, shape, false);
    const Layout to = draw_layout(random, shape, dtype == Float4E2M1);
    std::vector<double> values(element_count(shape));
    Tensor x = filled(BFloat16, {from.size}, 1e9);
    for (std::size_t i = 0; i < values.size(); ++i) {
      values[i] = static_cast<double>(random() % 200) - 100;
      write_values(x, from.place(i, shape[1]), std::span(&values[i], 1));
    }
    Call call = make_call("DynamicMxQuant");
    call.set_input("x", from_doubles(BFloat16, shape, values))
        .set_attribute("dst_type", static_cast<std::int64_t>(dtype));
    const NamedTensors dense = run(call);
    std::vector<double> expected(to.size, 1.5);
    for (std::int64_t i = 0; const double value : to_doubles(dense[0].tensor))
      expected[to.place(i++, shape[1])] = value;

    const Tensor y = filled(dtype, {to.size}, 1.5);
    const Tensor scales = Tensor::zeros(Float8E8M0, dense[1].tensor.shape());  // the program's own memory
    ASSERT_EQ(prepare_quant(view(x, shape, from.strides, from.offset), view(y, shape, to.strides, to.offset),
                            whole(scales), static_cast<int>(dtype)),
              0)
        << aclGetRecentErrMsg();
    ASSERT_EQ(launch_quant(), 0) << aclGetRecentErrMsg();
    ASSERT_EQ(to_doubles(y), expected);
    ASSERT_TRUE(identical(scales, dense[1].tensor));
  }
}

TEST_F(Quant, FourBitRowsMustTakeWholeBytes) {
  const Tensor codes = filled(Float4E2M1, {16});
  for (aclTensor* split :
       {view(codes, {2, 4}, {}, 1), view(codes, {2, 4}, {5, 1}), view(codes, {2, 4}, {2, 4})}) {
    EXPECT_TRUE(refused(prepare_quant(x, split, scales, 40), 161002, "whole bytes"));
  }
}

TEST_F(Aclnn, ListsOwnTheirMembersAndLseOutGoesWithUpdateType) {
  const std::array<aclTensor*, 3> lse = {fresh(Float32, {2}), fresh(Float32, {2}), nullptr};
  const std::array go = {fresh(Float32, {2, 8}, 1), view(filled(Float32, {1}, 3), {2, 8}, {0, 0})};
  aclTensorList* lses = aclCreateTensorList(lse.data(), 2);
  aclTensorList* gos = aclCreateTensorList(go.data(), 2);
  const Tensor out = filled(Float32, {2, 8});
  const auto prepare = [&](const aclTensorList* list, int update_type, aclTensor* lse_out) {
    return aclnnAttentionUpdateGetWorkspaceSize(list, gos, update_type, whole(out), lse_out, &size_,
                                                &executor_);
  };
  EXPECT_TRUE(refused(prepare(lses, 1, nullptr), 161002, "lseOut is a null pointer, but"));
  EXPECT_TRUE(refused(prepare(lses, 0, fresh(Float32, {2})), 161002, "lseOut must be null"));
  EXPECT_TRUE(refused(prepare(aclCreateTensorList(&lse[1], 2), 0, nullptr), 161001, "lse[1] is a null"));
  EXPECT_TRUE(refused(prepare(aclCreateTensorList(nullptr, 0), 0, nullptr), 161002, "lse is missing"));

  ASSERT_EQ(prepare(lses, 0, nullptr), 0);
  void* five = filled(Float32, {1}, 5).mutable_bytes().data();
  EXPECT_TRUE(refused(aclSetDynamicTensorAddr(executor_, 1, 2, gos, five), 161002, "the list has 2"));
  EXPECT_EQ(aclSetDynamicInputTensorAddr(executor_, 1, 1, gos, five), 0);
  EXPECT_EQ(aclDestroyTensorList(lses) | aclDestroyTensorList(gos), 0);
  EXPECT_TRUE(refused(aclDestroyTensor(go[0]), 161002, "with a list"));
  EXPECT_EQ(aclnnAttentionUpdate(nullptr, 0, executor_, nullptr), 0);
  EXPECT_THAT(to_doubles(out), Each(3));
}

TEST_F(Aclnn, EmptyTensorsNeedNoMemory) {
  const auto empty = [&](const Shape& shape) { return whole(Tensor::placeholder(Float32, shape)); };
  const std::array members = {empty({0}), empty({0, 8})};
  ASSERT_EQ(aclnnAttentionUpdateGetWorkspaceSize(aclCreateTensorList(&members[0], 1),
                                                 aclCreateTensorList(&members[1], 1), 1, empty({0, 8}),
                                                 empty({0}), &size_, &executor_),
            0);
  EXPECT_EQ(aclnnAttentionUpdate(nullptr, 0, executor_, nullptr), 0);
}

TEST_F(Aclnn, MhcPreProducesTheOutputsThatAreGiven) {
  const Tensor inv_rms = filled(Float32, {1});
  const Tensor spare = filled(Float32, {1}, 9);
  const auto prepare = [&](std::int64_t alphas, aclTensor* h_res, aclTensor* rms, bool others) {
    const std::int64_t mixes = alphas == 2 ? 8 : 24;
    return aclnnMhcPreGetWorkspaceSize(fresh(Float16, {1, 4, 16}, 2), fresh(Float32, {mixes, 64}),
                                       fresh(Float32, {alphas}), fresh(Float32, {mixes}), nullptr, 0, 0,
                                       fresh(Float16, {1, 16}), fresh(Float32, {1, 4}), h_res, rms,
                                       others ? fresh(Float32, {1, mixes}) : nullptr,
                                       others ? fresh(Float32, {1, 4}) : nullptr, &size_, &executor_);
  };
  EXPECT_TRUE(refused(prepare(3, nullptr, nullptr, false), 161001, "hRes is a null pointer"));
  EXPECT_TRUE(refused(prepare(3, whole(spare), nullptr, false), 161002, "hRes is float32[1]"));
  EXPECT_TRUE(refused(prepare(2, nullptr, nullptr, true), 161002, "invRmsOptional is a null pointer"));
  EXPECT_TRUE(
      refused(prepare(2, nullptr, whole(inv_rms), false), 161002, "all of the optional outputs or none"));
  EXPECT_EQ(prepare(2, nullptr, nullptr, false), 0);
  ASSERT_EQ(prepare(2, whole(spare), whole(inv_rms), true), 0);
  EXPECT_EQ(aclnnMhcPre(nullptr, 0, executor_, nullptr), 0);
  EXPECT_THAT(to_doubles(inv_rms), ElementsAre(0.5));
  EXPECT_THAT(to_doubles(spare), ElementsAre(9));
}

TEST_F(Aclnn, MhcSinkhornTakesATensorOfOneElementForNone) {
  const Tensor y = filled(Float32, {1, 4, 4});
  const auto prepare = [&](aclTensor* norms, aclTensor* sums) {
    return aclnnMhcSinkhornGetWorkspaceSize(fresh(Float32, {1, 4, 4}), 0, 1, whole(y), norms, sums, &size_,
                                            &executor_);
  };
  EXPECT_TRUE(refused(prepare(fresh(Float32, {64}), fresh(Float32, {1})), 161002, "normOut must be null"));
  EXPECT_TRUE(refused(prepare(fresh(Float32, {1}), fresh(Float32, {16})), 161002, "it must be float32[64]"));
  ASSERT_EQ(prepare(fresh(Float32, {1}), nullptr), 0);
  EXPECT_EQ(aclnnMhcSinkhorn(nullptr, 0, executor_, nullptr), 0);
  EXPECT_THAT(to_doubles(y), Each(0.25));
}

TEST_F(Quant, RstdIsIgnoredUnlessAskedFor) {
  const Tensor rstd = filled(Float32, {3}, 9);
  const auto prepare = [&](bool wanted, aclTensor* out) {
    return aclnnRmsNormDynamicMxQuantGetWorkspaceSize(x, fresh(BFloat16, {4}, 1), nullptr, 1e-6, 0, nullptr,
                                                      36, wanted, y, scales, out, &size_, &executor_);
  };
  EXPECT_TRUE(refused(prepare(true, nullptr), 161001, "rstdOut is a null pointer"));
  ASSERT_EQ(prepare(false, whole(rstd)), 0);
  EXPECT_EQ(aclnnRmsNormDynamicMxQuant(nullptr, 0, executor_, nullptr), 0);
  EXPECT_THAT(to_doubles(rstd), Each(9));
}

TEST_F(Aclnn, NsaCompressNeedsItsOptionalLengths) {
  EXPECT_TRUE(refused(
      aclnnNsaCompressGetWorkspaceSize(fresh(Float16, {16, 1, 16}), fresh(Float16, {16, 1}), nullptr, nullptr,
                                       16, 16, 0, fresh(Float16, {1, 1, 16}), &size_, &executor_),
      161002, "actSeqLenOptional is missing"));
}

// Two micro-batches of one token, with one routed expert and the shared one.
class Combine : public Aclnn {
 protected:
  void SetUp() override {
    Aclnn::SetUp();
    write_values(tokens, 0, std::vector<double>{1, 2, 10, 20});
    schedule_context::kMicroBatchNum.write(context, 2);
    schedule_context::kTokenDataBytes.write(context, 1000);
    schedule_context::kTokenInfoBytes.write(context, 1000);
    point(schedule_context::kTokenDataAddress, tokens);
    point(schedule_context::kTokenInfoAddress, flags);
  }
  void point(schedule_context::Field<std::uint64_t> field, const Tensor& tensor) {
    field.write(context, reinterpret_cast<std::uintptr_t>(tensor.bytes().data()));
  }
  int combine(int need_schedule, aclTensor* described = nullptr) {
    EXPECT_EQ(aclnnAttentionWorkerCombineGetWorkspaceSize(
                  described != nullptr ? described : whole(context), fresh(Float32, {1, 1}, 3),
                  fresh(Int32, {1}), 1, 0, need_schedule, whole(y), fresh(Int32, {1}), &size_, &executor_),
              0);
    return aclnnAttentionWorkerCombine(nullptr, 0, executor_, nullptr);
  }

  Tensor context = filled(Int8, {1024});
  Tensor tokens = filled(Float16, {4});
  Tensor flags = filled(Int32, {4}, 1);
  Tensor y = filled(Float16, {1, 1});
};

TEST_F(Combine, AdvancesTheScheduleInPlace) {
  ASSERT_EQ(combine(1), 0);
  EXPECT_THAT(to_doubles(y), ElementsAre(50));
  EXPECT_THAT(to_doubles(flags), ElementsAre(1, 1, 0, 0));
  ASSERT_EQ(combine(1), 0);
  EXPECT_THAT(to_doubles(y), ElementsAre(5));
  EXPECT_TRUE(refused(combine(1), 361001, "micro-batch 1 is not ready"));
  write_values(flags, 2, std::vector(2, 1.0));
  EXPECT_EQ(aclnnAttentionWorkerCombine(nullptr, 0, executor_, nullptr), 0);
  EXPECT_EQ(schedule_context::kMicroBatchId.read(context), 1);
}

TEST_F(Combine, AdvancesAStridedContext) {
  std::ranges::reverse(context.mutable_bytes());
  ASSERT_EQ(combine(1, view(context, {1024}, {-1}, 1023)), 0);
  std::ranges::reverse(context.mutable_bytes());
  EXPECT_EQ(schedule_context::kMicroBatchId.read(context), 1);
}

TEST_F(Combine, FollowsAnAddressOnlyIntoOurMemory) {
  const Tensor foreign = flags.clone();
  point(schedule_context::kTokenInfoAddress, foreign);
  EXPECT_EQ(combine(0), 0);
  EXPECT_TRUE(refused(combine(1), 161002, "token_info_buf must hold int32[2,1,2]"));
  point(schedule_context::kTokenDataAddress, foreign);
  EXPECT_TRUE(refused(combine(0), 161002, "not in memory from aclrtMalloc"));
  point(schedule_context::kTokenDataAddress, filled(Float16, {2}));
  EXPECT_TRUE(refused(combine(0), 161002, "shared expert; it needs 8 bytes from byte 0"));
  point(schedule_context::kTokenDataAddress, tokens);
  schedule_context::kMicroBatchId.write(context, 2);
  EXPECT_TRUE(refused(combine(0), 161002, "micro_batch_id is 2"));
  schedule_context::kMicroBatchNum.write(context, 0);
  EXPECT_TRUE(refused(combine(1), 161002, "micro_batch_num is 0"));
}

}  // namespace
}  // namespace npuref::aclnn
