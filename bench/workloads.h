#pragma once

#include <cstdint>
#include <string>
#include <variant>

#include "npuref/core/call.h"

// Large calls with ordinary data, described by their sizes. The defaults are each operator's main path.
namespace npuref::bench {

struct Compress {
  std::int64_t sequences = 4;
  std::int64_t length = 65536;
  std::int64_t heads = 4;
  std::int64_t width = 192;
  std::int64_t block = 32;
  std::int64_t stride = 16;
  DType dtype = DType::BFloat16;
};

struct Combine {
  std::int64_t tokens = 3072;
  std::int64_t experts = 8;
  std::int64_t hidden = 7168;
  DType dtype = DType::BFloat16;
};

struct Quant {
  Shape shape = {20480, 7168};
  std::int64_t axis = -1;
  std::int64_t blocksize = 32;
  DType dtype = DType::BFloat16;
  DType dst_type = DType::Float8E4M3;
  const char* round_mode = "rint";
  std::int64_t scale_alg = 0;
  float dst_type_max = 0;
};

struct Update {
  std::int64_t rows = 327680;
  std::int64_t width = 128;
  std::int64_t shards = 4;
  DType dtype = DType::BFloat16;
};

struct Mhc {
  std::int64_t tokens = 2048;
  std::int64_t streams = 4;
  std::int64_t width = 7168;
  DType dtype = DType::BFloat16;
  bool residual = true;
  bool gamma = false;
  bool hf32 = false;
};

// Any operator, by the conditions of a cases::Domain. Its own recipe makes the data, which takes longer.
struct Planned {
  std::string op;
  std::string conditions;
};

using Workload = std::variant<Compress, Combine, Quant, Update, Mhc, Planned>;

// The same inputs every time. Along its flat index each input repeats with a prime period.
Call make_call(const Workload& workload);

std::string_view operator_name(const Workload& workload);

// The sizes and options, for people.
std::string describe(const Workload& workload);

// Floating-point operations in the matrix products of MhcPre and MhcPreBackward, and 0 for the others.
double product_flops(const Call& call);

}  // namespace npuref::bench
