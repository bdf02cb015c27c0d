#include "npuref/runtime/c_api.h"

#include <gmock/gmock.h>

#include <vector>

namespace {

using testing::ElementsAre;
using testing::HasSubstr;

struct Floats {
  std::vector<float> values;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;
  DLTensor tensor{values.data(),
                  {kDLCPU, 0},
                  static_cast<int>(shape.size()),
                  {kDLFloat, 32, 1},
                  shape.data(),
                  strides.empty() ? nullptr : strides.data(),
                  0};
};

class CApi : public testing::Test {
 protected:
  void TearDown() override { npuref_call_destroy(call_); }
  void create(const char* op) { ASSERT_EQ(npuref_call_create(op, &call_), NPUREF_OK); }
  static void expect_error(NpurefStatus status, NpurefStatus expected, const char* message) {
    EXPECT_EQ(status, expected) << message;
    EXPECT_THAT(npuref_last_error(), HasSubstr(message));
  }

  NpurefCall* call_ = nullptr;
  DLTensor type_{};
};

TEST_F(CApi, ReadsAndWritesStridedTensorsAtEachRun) {
  create("attention_update");
  Floats lse{{0, 0}, {2}};
  Floats transposed{{9, 1, 3, 2, 4}, {2, 2}, {1, 2}};
  transposed.tensor.byte_offset = sizeof(float);
  Floats zeros{{0}, {2, 2}, {0, 0}};
  Floats output{std::vector<float>(6, -1), {2, 2}, {3, 1}};
  npuref_set_input(call_, "go.1", &zeros.tensor);
  npuref_set_input(call_, "go.0", &transposed.tensor);
  npuref_set_input(call_, "lse.0", &lse.tensor);
  npuref_set_input(call_, "lse.1", &lse.tensor);
  npuref_set_output(call_, "output", &output.tensor);
  ASSERT_EQ(npuref_run(call_), NPUREF_OK) << npuref_last_error();
  EXPECT_THAT(output.values, ElementsAre(0.5, 1, -1, 1.5, 2, -1));

  zeros.values[0] = 1;
  npuref_set_backend(call_, "reference");
  ASSERT_EQ(npuref_run(call_), NPUREF_OK);
  EXPECT_THAT(output.values, ElementsAre(1, 1.5, -1, 2, 2.5, -1));

  EXPECT_EQ(npuref_output_type(call_, "lse_m", &type_), NPUREF_NOT_PRODUCED);
  npuref_set_output(call_, "output", &zeros.tensor);
  expect_error(npuref_run(call_), NPUREF_ERROR, "stride of 0");

  npuref_set_int(call_, "update_type", 1);
  npuref_set_output(call_, "output", &output.tensor);
  Floats column{{}, {2}, {3}};
  column.tensor.data = &output.values[2];
  npuref_set_output(call_, "lse_m", &column.tensor);
  EXPECT_EQ(npuref_run(call_), NPUREF_OK) << npuref_last_error();
  column.tensor.data = &output.values[1];
  npuref_set_output(call_, "lse_m", &column.tensor);
  expect_error(npuref_run(call_), NPUREF_ERROR, "lse_m overlaps that for output");
}

TEST_F(CApi, DescribesOutputsAndPacksFp4) {
  create("DynamicMxQuant");
  Floats x{{6, 1, -2, 0.5}, {1, 4}};
  npuref_set_input(call_, "x", &x.tensor);
  ASSERT_EQ(npuref_output_type(call_, "y", &type_), NPUREF_OK);
  EXPECT_EQ(type_.dtype.code, NPUREF_DL_E2M1);
  EXPECT_THAT(std::vector(type_.shape, type_.shape + type_.ndim), ElementsAre(1, 4));

  std::vector<uint8_t> packed(2);
  std::vector<int64_t> pairs = {1, 2};
  type_.data = packed.data();
  type_.dtype.lanes = 2;
  type_.shape = pairs.data();
  npuref_set_output(call_, "y", &type_);
  ASSERT_EQ(npuref_run(call_), NPUREF_OK) << npuref_last_error();
  EXPECT_THAT(packed, ElementsAre(0x27, 0x1C));

  npuref_set_string(call_, "dst_type", "float4_e1m2");
  ASSERT_EQ(npuref_output_type(call_, "y", &type_), NPUREF_OK);
  EXPECT_EQ(type_.dtype.code, kDLUInt);
  EXPECT_THAT(std::vector(type_.shape, type_.shape + type_.ndim), ElementsAre(2));
}

TEST_F(CApi, InfersWithoutData) {
  create("DynamicMxQuant");
  Floats x{{}, {-1, 128}};
  npuref_set_input(call_, "x", &x.tensor);
  ASSERT_EQ(npuref_output_type(call_, "mxscale", &type_), NPUREF_OK);
  EXPECT_THAT(std::vector(type_.shape, type_.shape + type_.ndim), ElementsAre(-1, 2, 2));
  expect_error(npuref_run(call_), NPUREF_INVALID_INPUT, "running needs its values");
}

TEST_F(CApi, ReturnsErrors) {
  expect_error(npuref_call_create("Abs", &call_), NPUREF_ERROR, "no operator 'Abs'");
  expect_error(npuref_run(call_), NPUREF_ERROR, "null pointer");
  expect_error(npuref_set_num_threads(-1), NPUREF_ERROR, "thread count");
  create("DynamicMxQuant");
  expect_error(npuref_run(call_), NPUREF_INVALID_INPUT, "input x is missing");
  expect_error(npuref_set_float(call_, "axis", 0.5), NPUREF_ERROR, "integer");

  Floats x{{1, 2}, {2}};
  const auto set_changed = [&](const auto& change) {
    DLTensor changed = x.tensor;
    change(changed);
    return npuref_set_input(call_, "x", &changed);
  };
  int64_t huge = INT64_MAX;
  expect_error(set_changed([](DLTensor& t) { t.device.device_type = kDLExtDev; }), NPUREF_ERROR,
               "x: it is on DLPack device");
  expect_error(set_changed([](DLTensor& t) { t.dtype.lanes = 4; }), NPUREF_ERROR, "4 lanes");
  expect_error(set_changed([](DLTensor& t) { t.ndim = -1; }), NPUREF_ERROR, "ndim is -1");
  expect_error(set_changed([](DLTensor& t) { t.shape = nullptr; }), NPUREF_ERROR, "with a shape");
  expect_error(set_changed([&](DLTensor& t) { t.strides = &huge; }), NPUREF_ERROR, "overflows");

  npuref_set_input(call_, "x", &x.tensor);
  npuref_set_int(call_, "blocksize", 0);
  expect_error(npuref_run(call_), NPUREF_INVALID_INPUT, "blocksize is 0");
  npuref_set_int(call_, "blocksize", 32);
  npuref_set_output(call_, "y", &x.tensor);
  expect_error(npuref_run(call_), NPUREF_ERROR, "it must be float4_e2m1[2]");
  npuref_set_output(call_, "y", nullptr);
  EXPECT_EQ(npuref_run(call_), NPUREF_OK);
}

}  // namespace
