#include "npuref/core/convert.h"
#include "npuref/infer/schedule_context.h"
#include "npuref/infer/token_types.h"
#include "npuref/reference/formula.h"

namespace npuref::reference::attention_worker_combine {
namespace {

enum Position { kY, kNextLayerId, kContextOut, kTokenInfoOut };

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
  const DType dtype = call.input("token_data").dtype() == DType::Float16 ? DType::Float16 : DType::BFloat16;
  if (rows == 0) return sink.declare(kY, dtype, {rows, hidden});  // they can be too wide to form

  const Tensor tokens = typed_tokens(call);
  const bool block_scaled = bit_width(tokens.dtype()) < 16;
  const Tensor& given = call.input("expert_scales");
  const Tensor scales = block_scaled ? given.reinterpreted(DType::Float8E8M0, given.shape()) : given;
  for_each_row(sink, {rows}, slots * hidden, [&](Row& row) {
    const Array<float> f = row.exact(scales).cast<float>();
    Array<float> x = Array<float>::Zero(ceil_div(hidden, kElementsPerScale) * kElementsPerScale);
    Array<float> acc = x;
    for (std::int64_t k = 0; k < slots; ++k) {
      const std::int64_t slot = (batch * rows + row.index()) * slots + k;
      read_values(tokens, slot * tokens.shape()[3], std::span(x.data(), hidden));
      if (!block_scaled) acc += x * (k < f.size() ? f(k) : 1.0F);
      for (std::int64_t h = 0; block_scaled && h < hidden; h += kElementsPerScale) {
        const float scale = f(k * scales.shape()[2] + h / kElementsPerScale);
        acc.segment<kElementsPerScale>(h) += x.segment<kElementsPerScale>(h) * scale;
      }
    }
    row.put({.position = kY, .dtype = dtype, .bit_exact = true},
            acc.head(hidden).unaryExpr([](float sum) { return Bounded(sum, 0); }));
  });
}

void put_whole(Sink& sink, Position output, const Tensor& tensor) {
  sink.declare(output, tensor.dtype(), tensor.shape());
  sink.put(output, 0, to_doubles(tensor));
}

}  // namespace

void compute(const Call& call, Sink& sink) {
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

}  // namespace npuref::reference::attention_worker_combine
