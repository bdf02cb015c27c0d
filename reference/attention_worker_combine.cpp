#include "npuref/core/parallel.h"
#include "npuref/infer/schedule_context.h"
#include "npuref/infer/token_types.h"
#include "npuref/reference/arrays.h"
#include "npuref/reference/reference.h"

namespace npuref::reference {
namespace {

enum Output { kY, kNextLayerId, kContextOut, kTokenInfoOut };

constexpr std::int64_t kElementsPerScale = 32;

// token_data under its true element type. FP4 rows keep their spare nibble.
Tensor typed_tokens(const Call& call) {
  const Tensor& data = call.input("token_data");
  const DType dtype = kTokenTypes[call.integer("token_dtype")];
  Shape shape = data.shape();
  if (dtype == DType::Float4E2M1) shape.back() *= 2;
  return data.reinterpreted(dtype, shape);
}

// y[r] = (((0 + x_0 * f_0) + x_1 * f_1) + ...), each step rounded to float32
void combine(const Call& call, std::int64_t batch, Sink& sink) {
  const std::int64_t rows = call.input("token_data").shape()[1];
  const std::int64_t slots = call.input("token_data").shape()[2];
  const std::int64_t hidden = call.integer("hidden_size");
  sink.declare(kY, call.input("token_data").dtype() == DType::Float16 ? DType::Float16 : DType::BFloat16,
               {rows, hidden});
  if (rows == 0) return;

  const Tensor tokens = typed_tokens(call);
  const bool block_scaled = bit_width(tokens.dtype()) < 16;
  const Tensor& given = call.input("expert_scales");
  const Tensor scales = block_scaled ? given.reinterpreted(DType::Float8E8M0, given.shape()) : given;
  parallel_for(rows, 8 * kTaskElements / (slots * hidden), [&](std::int64_t begin, std::int64_t end) {
    Eigen::ArrayXf factors(block_scaled ? ceil_div(hidden, kElementsPerScale) : 1);
    Eigen::ArrayXf sum(hidden);
    Eigen::ArrayXd row(hidden);
    for (std::int64_t r = begin; r < end; ++r) {
      sum.setZero();
      for (std::int64_t k = 0; k < slots; ++k) {
        if (block_scaled) {
          load(scales, (r * slots + k) * scales.shape()[2], factors);
        } else {
          factors(0) = k < slots - 1 ? scales.as<float>()[r * (slots - 1) + k] : 1.0F;
        }
        add_weighted(tokens, ((batch * rows + r) * slots + k) * tokens.shape()[3], factors,
                     block_scaled ? kElementsPerScale : hidden, sum);
      }
      row = sum.cast<double>();
      sink.put(kY, r * hidden, span_of(row));
    }
  });
}

void put_whole(Sink& sink, Output output, const Tensor& tensor) {
  sink.declare(output, tensor.dtype(), tensor.shape());
  parallel_for(tensor.size(), kTaskElements, [&](std::int64_t begin, std::int64_t end) {
    sink.put(output, begin, span_of(load(tensor, begin, end - begin, 1)));
  });
}

}  // namespace

void attention_worker_combine(const Call& call, Sink& sink) {
  const bool scheduled = call.integer("need_schedule") == 1;
  Tensor context = call.input("schedule_context").clone();
  const std::uint32_t batch = schedule_context::micro_batch(context, scheduled);
  combine(call, batch, sink);

  Tensor layer = call.input("layer_id").clone();
  for (std::uint32_t& id : layer.as_mutable<std::uint32_t>()) ++id;
  put_whole(sink, kNextLayerId, layer);

  schedule_context::kMicroBatchId.write(context, batch);
  put_whole(sink, kContextOut, context);

  if (!call.has_input("token_info")) return;
  Tensor flags = call.input("token_info").clone();
  const std::int64_t per_batch = flags.size() / flags.shape()[0];
  if (scheduled) std::fill_n(flags.as_mutable<std::int32_t>().begin() + batch * per_batch, per_batch, 0);
  put_whole(sink, kTokenInfoOut, flags);
}

}  // namespace npuref::reference
