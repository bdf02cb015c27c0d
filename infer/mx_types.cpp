#include "npuref/infer/mx_types.h"

namespace npuref::mx {

DType check_target(const Call& call, const Checker& check) {
  const std::int64_t number = call.integer("dst_type");
  const std::optional<DType> dtype = find_dtype(number);
  check(dtype && is_floating(*dtype) && bit_width(*dtype) <= 8 && dtype != DType::Float8E8M0, "dst_type",
        "dst_type is {}; it must be 35 (e5m2), 36 (e4m3fn), 40 (e2m1) or 41 (e1m2)", number);
  const std::string& mode = call.text("round_mode");
  check(mode == "rint" || mode == "round" || mode == "floor", "round_mode",
        "round_mode is '{}'; it must be 'rint', 'round' or 'floor'", mode);
  return *dtype;
}

Shape scale_shape(const Checker& check, const Shape& x, std::int64_t axis, std::int64_t blocksize) {
  const std::int64_t rank = is_unknown_rank(x) ? kMaxRank : std::ssize(x);
  check.in_range("axis", "axis", axis, -rank, rank - 1);
  Shape scales = x;
  if (!is_unknown_rank(x)) {
    std::int64_t& length = scales[axis < 0 ? axis + rank : axis];
    if (is_known(length)) length = ceil_div(ceil_div(length, blocksize), 2);
    scales.push_back(2);
  }
  return scales;
}

void limit_target(const Call& call, LimitList& limit) {
  const Tensor& x = call.input("x");
  if (bit_width(*find_dtype(call.integer("dst_type"))) == 4) {
    limit.require(dim(x, -1) % 2 == 0, "x's last dim", dim(x, -1), "even for FP4");
  } else if (call.text("round_mode") != "rint") {
    limit.add(fmt::format("round_mode is '{}'; it must be 'rint' for FP8", call.text("round_mode")));
  }
}

}  // namespace npuref::mx
