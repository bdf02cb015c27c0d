#pragma once

#include <cstdint>
#include <cstring>

#include "npuref/core/tensor.h"

// The fields of AttentionWorkerCombine's schedule_context that mean something on the CPU.
namespace npuref::schedule_context {

inline constexpr std::int64_t kBytes = 1024;

template <class T>
struct Field {
  std::size_t offset;

  T read(const Tensor& context) const {
    T value;
    std::memcpy(&value, context.bytes().subspan(offset).data(), sizeof value);
    return value;
  }
  void write(Tensor& context, T value) const {
    std::memcpy(context.mutable_bytes().subspan(offset).data(), &value, sizeof value);
  }
};

inline constexpr Field<std::uint32_t> kMicroBatchNum{4};
inline constexpr Field<std::uint32_t> kMicroBatchSize{8};
inline constexpr Field<std::uint32_t> kSelectedExpertNum{12};
inline constexpr Field<std::uint64_t> kTokenInfoAddress{256};
inline constexpr Field<std::uint64_t> kTokenInfoBytes{264};
inline constexpr Field<std::uint64_t> kTokenDataAddress{272};
inline constexpr Field<std::uint64_t> kTokenDataBytes{280};
inline constexpr Field<std::uint32_t> kMicroBatchId{288};

// The micro-batch that a call works on. micro_batch_num must not be 0.
inline std::uint32_t micro_batch(const Tensor& context, bool need_schedule) {
  const std::uint32_t id = kMicroBatchId.read(context);
  return need_schedule ? (id + 1U) % kMicroBatchNum.read(context) : id;
}

}  // namespace npuref::schedule_context
