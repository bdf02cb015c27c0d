#include <numeric>
#include <random>
#include <vector>

#include "npuref/core/convert.h"
#include "npuref/kernels/test_support.h"

namespace npuref::kernels {
namespace {

struct Mode {
  const char* dst_type;
  std::int64_t scale_alg;
  float dst_type_max = 0;
};

constexpr Mode kModes[] = {{"e4m3", 0},       {"e4m3", 1},       {"e5m2", 0},    {"e5m2", 1},
                           {"e1m2", 0},       {"e2m1", 0},       {"e2m1", 2, 6}, {"e2m1", 2, 7},
                           {"e2m1", 2, 0.3F}, {"e2m1", 2, 1e30F}};
constexpr const char* kRoundModes[] = {"rint", "round", "floor"};

Call quant_call(const Tensor& x, const Mode& mode, const char* round_mode) {
  Call call = make_call("DynamicMxQuant");
  call.set_input("x", x)
      .set_attribute("dst_type", mode.dst_type)
      .set_attribute("scale_alg", mode.scale_alg)
      .set_attribute("dst_type_max", mode.dst_type_max)
      .set_attribute("round_mode", round_mode);
  return call;
}

// Every 16-bit code as an element, in blocks whose maximum is from 0 to 20 binades above it.
Tensor every_code(DType dtype) {
  const FloatFormat& format = *float_format(dtype);
  std::mt19937 random(1);
  std::vector<std::uint16_t> codes;
  for (std::uint32_t code = 0; code < 0x10000; ++code) {
    const std::uint32_t raised = (code & 0x7FFF) + random() % (20 << format.mantissa_bits);
    codes.insert(codes.end(), {static_cast<std::uint16_t>(code),
                               static_cast<std::uint16_t>(std::min(raised, format.max_code))});
  }
  return Tensor::of(dtype, codes);
}

TEST(MxEncode, EverySixteenBitInputMatchesTheReference) {
  for (const DType dtype : {DType::BFloat16, DType::Float16}) {
    const Tensor x = every_code(dtype);
    for (const Mode& mode : kModes) {
      for (const char* round_mode : kRoundModes) {
        expect_reference_bytes(quant_call(x, mode, round_mode).set_attribute("blocksize", 2));
      }
    }
  }
}

// Whole blocks take a shorter way if all their results are normal, so here one element of 64 decides that.
TEST(MxEncode, EverySixteenBitInputMatchesTheReferenceInWholeBlocks) {
  for (const DType dtype : {DType::BFloat16, DType::Float16}) {
    const Tensor pairs = every_code(dtype);
    std::vector<std::uint16_t> codes;
    for (std::size_t i = 0; i < 0x10000; ++i) {
      codes.insert(codes.end(), 64, pairs.as<std::uint16_t>()[2 * i + 1]);
      codes[64 * i + i % 61] = pairs.as<std::uint16_t>()[2 * i];
    }
    for (const Mode& mode : {kModes[0], kModes[3]})
      expect_reference_bytes(quant_call(Tensor::of(dtype, codes), mode, "rint"));
  }
}

// Under `floor` a tiny negative element is zero or a whole step, as its scaled value underflows or not.
TEST(MxEncode, FloorMatchesTheReferenceAroundEveryUnderflow) {
  std::vector<std::uint16_t> codes;
  for (int exponent = 60; exponent < 255; ++exponent) {
    for (int binade = 0; binade < 140; ++binade) {
      const int power_of_two = binade < 7 ? 1 << binade : (binade - 6) << 7;
      for (const int tiny : {power_of_two, power_of_two + 1}) {
        codes.push_back(exponent << 7);
        codes.push_back(0x8000 | std::min(tiny, exponent << 7));
      }
    }
  }
  const Tensor x = Tensor::of(DType::BFloat16, codes);
  for (const Mode& mode : kModes)
    expect_reference_bytes(quant_call(x, mode, "floor").set_attribute("blocksize", 2));
}

// Sizes here reach past the encoder's batches, buffers and tiles, which the properties' small cases do not.
TEST(MxEncode, EveryLayoutMatchesTheReference) {
  std::mt19937 random(2);
  const auto pick = [&](const auto& options) { return options[random() % std::size(options)]; };
  const std::vector<std::int64_t> lengths = {1, 31, 32, 33, 64, 72, 96, 257, 1024, 4099};
  const std::vector<std::int64_t> blocksizes = {32, 32, 32, 32, 1, 7, 48, 64, 96, 1024, 1LL << 40};
  const std::vector<std::int64_t> wide_inners = {63, 64, 100, 128, 257, 1025, 2304, 5001};
  const std::vector dtypes = {DType::BFloat16, DType::BFloat16, DType::Float16, DType::Float32};
  std::vector<double> values(10007);
  for (double& value : values) value = std::ldexp(static_cast<std::int32_t>(random()), -28 - random() % 12);

  for (int round = 0; round < 300; ++round) {
    const std::int64_t inner = round % 3 == 0 ? 1 : round % 3 == 1 ? 2 + round / 3 % 40 : pick(wide_inners);
    const std::int64_t length = std::min(pick(lengths), 200'000 / inner);
    Tensor x = Tensor::allocate(pick(dtypes),
                                {1 + static_cast<int>(random() % 90'000) / (length * inner), length, inner});
    for (std::int64_t i = 0; i < x.size(); i += std::ssize(values)) {
      write_values(x, i, std::span(values).first(std::min(std::ssize(values), x.size() - i)));
    }
    write_values(x, static_cast<std::int64_t>(random() % x.size()), std::vector{HUGE_VAL});
    expect_reference_bytes(quant_call(x, pick(kModes), pick(kRoundModes))
                               .set_attribute("axis", 1)
                               .set_attribute("blocksize", pick(blocksizes)));
  }
}

}  // namespace
}  // namespace npuref::kernels
