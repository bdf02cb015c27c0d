#include "npuref/io/forms.h"

#include <cmath>

#include "npuref/core/convert.h"
#include "npuref/io/test_support.h"

namespace npuref::io {
namespace {

const Shape kShape = {2, 3, 2};

Tensor sample(DType dtype) {
  std::vector<double> values = {1, 0.5, 4, 2, 1, 4, 0.5, 2, 4, 4, 1, 2};
  if (dtype != DType::Float8E8M0) values[3] = -0.0;
  if (dtype != DType::Float4E2M1) values[4] = NAN;
  return from_doubles(dtype, kShape, values);
}

Tensor as_bytes(const Tensor& tensor, std::int64_t size) {
  Tensor bytes = Tensor::zeros(DType::UInt8, {size});
  std::ranges::copy(tensor.bytes(), bytes.mutable_bytes().begin());
  return bytes;
}

// The form in which `saved` holds exactly `wanted`.
std::string form_of(const Tensor& saved, const Tensor& wanted) {
  const Reading reading = retype(saved, wanted.dtype(), wanted.shape(), Padding::Allowed);
  EXPECT_TRUE(identical(reading.tensor, wanted)) << type_string(saved) << " as " << type_string(wanted);
  return reading.form;
}

TEST(Forms, EveryNarrowFloatComesBackWidenedRegroupedOrPadded) {
  for (const DType dtype : {DType::BFloat16, DType::Float16, DType::Float8E4M3, DType::Float8E5M2,
                            DType::Float8E8M0, DType::Float4E2M1}) {
    const Tensor tensor = sample(dtype);
    const Tensor wide = from_doubles(DType::Float32, kShape, to_doubles(tensor));
    EXPECT_EQ(form_of(tensor, tensor), "");
    EXPECT_EQ(form_of(wide, tensor), "widened to float32");
    EXPECT_EQ(form_of(as_bytes(wide, 48), tensor), "widened to float32");
    EXPECT_EQ(form_of(wide.reinterpreted(DType::Float32, {2, 6}), tensor),
              "widened to float32, with shape [2, 6]");
    EXPECT_EQ(form_of(as_bytes(tensor, 32), tensor), "padded to 32 bytes");
    EXPECT_EQ(form_of(as_bytes(tensor, 1 << 21), tensor), "padded to 2097152 bytes");
  }
}

TEST(Forms, IntegersStandForCodes) {
  const Tensor half = sample(DType::BFloat16);
  EXPECT_EQ(form_of(half.reinterpreted(DType::Int16, kShape), half), "viewed as int16");
  EXPECT_EQ(form_of(half.reinterpreted(DType::UInt8, {2, 3, 4}), half), "as bytes");
  const Tensor fp4 = sample(DType::Float4E2M1);
  EXPECT_EQ(form_of(fp4.reinterpreted(DType::UInt8, {2, 3}), fp4), "");
  EXPECT_EQ(form_of(unpack_nibbles(fp4), fp4), "");
  EXPECT_EQ(form_of(as_bytes(unpack_nibbles(fp4), 32), fp4), "padded to 32 bytes");
  EXPECT_EQ(form_of(from_doubles(DType::Int64, {2}, {-7, 9}), from_doubles(DType::Int32, {2}, {-7, 9})),
            "widened to int64");
}

TEST(Forms, NothingIsRoundedOrGuessed) {
  const Tensor half = sample(DType::BFloat16);
  const auto read = [](const Tensor& saved, DType dtype, const Shape& shape) {
    return retype(saved, dtype, shape, Padding::Allowed);
  };
  EXPECT_REFUSED(read(from_doubles(DType::Float32, {1}, {1.001}), DType::BFloat16, {1}),
                 "do not fit that dtype exactly");
  EXPECT_REFUSED(read(from_doubles(DType::Int64, {1}, {0x1p31}), DType::Int32, {1}), "do not fit");
  EXPECT_REFUSED(read(sample(DType::Float16), DType::BFloat16, kShape), "it holds float16");
  EXPECT_REFUSED(read(half, DType::Float32, kShape), "it holds bfloat16");
  EXPECT_REFUSED(read(half, DType::BFloat16, {3, 2, 2}), "not bfloat16[3,2,2]");
  EXPECT_REFUSED(read(Tensor::zeros(DType::Int8, {0, 3}), DType::Int8, {0, 4}), "not int8[0,4]");
  EXPECT_REFUSED(read(as_bytes(half, 26), DType::BFloat16, kShape), "it has 26 bytes");
  EXPECT_REFUSED(retype(as_bytes(half, 32), DType::BFloat16, kShape), "it has 32 bytes");
  Tensor another = as_bytes(half, 8192);
  another.mutable_bytes().back() = std::byte{1};
  EXPECT_REFUSED(read(another, DType::BFloat16, kShape), "it has 8192 bytes");
}

}  // namespace
}  // namespace npuref::io
