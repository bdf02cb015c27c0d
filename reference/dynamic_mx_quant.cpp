#include <cmath>

#include "npuref/core/parallel.h"
#include "npuref/reference/arrays.h"
#include "npuref/reference/error_bounds.h"
#include "npuref/reference/mx_scale_rule.h"
#include "npuref/reference/reference.h"

namespace npuref::reference {
namespace {

enum Output { kY, kScale };

// x as [outer, length, inner], cut into `blocks` along its length.
struct Layout {
  std::size_t axis;
  std::int64_t outer = 0;
  std::int64_t length;
  std::int64_t inner = 0;
  std::int64_t blocksize;
  std::int64_t blocks;

  explicit Layout(const Call& call) {
    const std::span<const std::int64_t> shape = call.input("x").shape();
    axis = (call.integer("axis") + shape.size()) % shape.size();
    length = shape[axis];
    blocksize = call.integer("blocksize");
    blocks = length == 0 ? 0 : (length - 1) / blocksize + 1;
    // The other dims of an empty tensor can overflow when multiplied.
    if (call.input("x").size() == 0) return;
    outer = element_count(shape.first(axis));
    inner = element_count(shape.subspan(axis + 1));
  }
};

struct Scale {
  std::uint8_t code = 0;
  bool uncertain = false;
};

// Step 1: the scale of every block, as [outer, blocks, inner].
std::vector<Scale> find_scales(const Tensor& x, const Layout& layout, const MxScaleRule& rule) {
  std::vector<Scale> scales(layout.outer * layout.blocks * layout.inner);
  const std::int64_t grain = std::max<std::int64_t>(8 * kTaskElements / layout.blocksize, 256);
  parallel_for(std::ssize(scales), grain, [&](std::int64_t begin, std::int64_t end) {
    Eigen::ArrayXXf rows;
    Eigen::ArrayXf amax;
    // Neighbouring blocks lie side by side, one in each column of the inner dims.
    for (std::int64_t at = begin; at < end; at += amax.size()) {
      const std::int64_t slab = at / layout.inner;
      const std::int64_t column = at % layout.inner;
      const std::int64_t first = slab % layout.blocks * layout.blocksize;
      const std::int64_t count = std::min(layout.blocksize, layout.length - first);
      amax.setZero(std::min(end - at, layout.inner - column));
      const std::int64_t at_once = amax.size() == layout.inner ? ceil_div(kTaskElements, layout.inner) : 1;
      for (std::int64_t row = 0; row < count; row += at_once) {
        rows.resize(amax.size(), std::min(at_once, count - row));
        load(x, (slab / layout.blocks * layout.length + first + row) * layout.inner + column, rows);
        // As integers, magnitudes keep their order and NaN comes above infinity.
        for (Eigen::Index c = 0; c < rows.rows(); ++c) {
          std::uint32_t most = std::bit_cast<std::uint32_t>(amax(c));
          for (const float value : rows.row(c))
            most = std::max(most, std::bit_cast<std::uint32_t>(std::abs(value)));
          amax(c) = std::bit_cast<float>(std::min(most, kFloat32.max_code + 1));
        }
      }
      for (Eigen::Index c = 0; c < amax.size(); ++c)
        scales[at + c] = {rule.code(amax(c)), rule.is_uncertain(amax(c))};
    }
  });
  return scales;
}

// Values that are exact, or else left open, element by element.
class ExactValues {
 public:
  explicit ExactValues(std::int64_t count) : values(count) {}

  void leave_open(std::int64_t index) { open_.push_back(index); }

  void put(Sink& sink, Output output, std::int64_t offset) const {
    const std::span<const double> all = span_of(values);
    std::int64_t done = 0;
    for (std::size_t i = 0; i < open_.size() && sink.wants_bounds();) {
      const std::int64_t first = open_[i];
      sink.put(output, offset + done, all.subspan(done, first - done));
      for (done = first; i < open_.size() && open_[i] == done; ++i) ++done;
      sink.put(output, offset + first, all.subspan(first, done - first),
               std::vector(done - first, kUnspecified));
    }
    sink.put(output, offset + done, all.subspan(done));
  }

  Eigen::ArrayXd values;

 private:
  std::vector<std::int64_t> open_;
};

// Step 2: y = x / scale, saturated. The sink does the one rounding.
void put_elements(const Call& call, const Layout& layout, const MxScaleRule& rule,
                  const std::vector<Scale>& scales, Sink& sink) {
  const Tensor& x = call.input("x");
  const auto dst_type = static_cast<DType>(call.integer("dst_type"));
  const std::string& mode = call.text("round_mode");
  sink.declare(kY, dst_type, x.shape(),
               mode == "rint"    ? Rounding::NearestEven
               : mode == "round" ? Rounding::NearestAway
                                 : Rounding::Floor);
  const double limit = float_format(dst_type)->max();
  // The device forms the quotient in bfloat16 or float32, where this much rounds to zero.
  const double underflow = x.dtype() == DType::BFloat16 ? 0x1p-134 : 0x1p-150;
  const int flushed_code = rule.flushes() ? 0 : -1;

  parallel_for(x.size(), kTaskElements, [&](std::int64_t begin, std::int64_t end) {
    ExactValues y(end - begin);
    load(x, begin, y.values);
    std::int64_t column = begin % layout.inner;
    std::int64_t row = begin / layout.inner % layout.length;
    std::int64_t row_in_block = row % layout.blocksize;
    std::int64_t slab = begin / layout.inner / layout.length * layout.blocks + row / layout.blocksize;
    for (std::int64_t i = 0; i < end - begin; ++i) {
      const Scale scale = scales[slab * layout.inner + column];
      const double quotient = y.values(i) * power_of_two(127 - scale.code);
      const bool vanishes = scale.code == flushed_code || std::abs(quotient) <= underflow;
      const double magnitude = vanishes ? 0 : std::min(std::abs(quotient), limit);
      y.values(i) = scale.code == kE8M0NaN ? 0 : std::copysign(magnitude, quotient);
      if (scale.code == kE8M0NaN || scale.uncertain) y.leave_open(i);

      if (++column < layout.inner) continue;
      column = 0;
      if (++row == layout.length) row = 0;
      if (++row_in_block == layout.blocksize || row == 0) {
        row_in_block = 0;
        ++slab;
      }
    }
    y.put(sink, kY, begin);
  });
}

// Block b goes to mxscale[outer, b / 2, inner, b % 2]; a spare slot holds code 0.
void put_scales(Shape shape, const Layout& layout, const std::vector<Scale>& scales, Sink& sink) {
  const std::int64_t pairs = layout.blocks - layout.blocks / 2;
  shape[layout.axis] = pairs;
  shape.push_back(2);
  sink.declare(kScale, DType::Float8E8M0, shape);
  parallel_for(layout.outer * pairs * layout.inner * 2, kTaskElements,
               [&](std::int64_t begin, std::int64_t end) {
                 ExactValues mxscale(end - begin);
                 for (std::int64_t at = begin; at < end; ++at) {
                   const std::int64_t pair = at / 2 / layout.inner;
                   const std::int64_t block = pair % pairs * 2 + at % 2;
                   const std::int64_t source =
                       (pair / pairs * layout.blocks + block) * layout.inner + at / 2 % layout.inner;
                   const Scale scale = block < layout.blocks ? scales[source] : Scale{};
                   mxscale.values(at - begin) = decode_e8m0(scale.code);
                   if (scale.uncertain) mxscale.leave_open(at - begin);
                 }
                 mxscale.put(sink, kScale, begin);
               });
}

}  // namespace

void dynamic_mx_quant(const Call& call, Sink& sink) {
  const Layout layout(call);
  const MxScaleRule rule(call, layout.axis, layout.inner);
  const std::vector<Scale> scales = find_scales(call.input("x"), layout, rule);
  put_elements(call, layout, rule, scales, sink);
  put_scales(call.input("x").shape(), layout, scales, sink);
}

}  // namespace npuref::reference
