#include "npuref/core/tensor.h"

#include <gmock/gmock.h>

#include "npuref/core/convert.h"
#include "npuref/core/error.h"

namespace npuref {
namespace {

using testing::ElementsAre;

TEST(Tensor, PacksTheEarlierFp4ElementLow) {
  const Tensor tensor = from_doubles(DType::Float4E2M1, {5}, {6, -0.0, 1, -3, 0.5});
  EXPECT_THAT(tensor.as<std::uint8_t>(), ElementsAre(0x87, 0xD2, 0x01));
  const Tensor codes = unpack_nibbles(tensor);
  EXPECT_THAT(codes.as<std::uint8_t>(), ElementsAre(7, 8, 2, 13, 1));
  EXPECT_TRUE(identical(pack_nibbles(codes, DType::Float4E2M1), tensor));
  EXPECT_THROW(pack_nibbles(Tensor::of<std::uint8_t>(DType::UInt8, {16}), DType::Float4E2M1), Error);
}

TEST(Tensor, WritingFp4LeavesTheNeighbouringNibbles) {
  Tensor tensor = from_doubles(DType::Float4E2M1, {4}, {6, 6, 6, 6});
  write_values(tensor, 1, std::vector<double>{1, 2});
  EXPECT_THAT(to_doubles(tensor), ElementsAre(6, 1, 2, 6));
}

TEST(Tensor, RefusesSizesThatOverflowOrDoNotFit) {
  EXPECT_THROW(Tensor::allocate(DType::Float32, {1LL << 62}), Error);
  EXPECT_THROW(Tensor::allocate(DType::Int8, {1LL << 32, 1LL << 32}), Error);
  EXPECT_THROW(Tensor::allocate(DType::Int8, {1LL << 60}), Error);
  EXPECT_THROW(Tensor::allocate(DType::Int8, {-1}), Error);
  EXPECT_TRUE(Tensor::allocate(DType::Int8, {1LL << 62, 1LL << 62, 0}).has_data());
}

TEST(Tensor, ViewsNeedAlignedDataUnlessEmpty) {
  alignas(4) const char bytes[8] = {};
  EXPECT_THROW(Tensor::view(DType::Float32, {1}, bytes + 1), Error);
  EXPECT_THROW(Tensor::view(DType::Float32, {1}, nullptr), Error);
  EXPECT_TRUE(Tensor::view(DType::Float32, {0}, nullptr).has_data());
}

TEST(Shape, UnknownsAreCompatibleWithAnything) {
  EXPECT_TRUE(compatible(Shape{2, -1}, Shape{2, 7}));
  EXPECT_TRUE(compatible(unknown_rank(), Shape{}));
  EXPECT_FALSE(compatible(Shape{2, -1}, Shape{3, 7}));
  EXPECT_FALSE(compatible(Shape{-1}, Shape{1, 1}));
  EXPECT_FALSE(is_well_formed({4, -2}));
}

}  // namespace
}  // namespace npuref
