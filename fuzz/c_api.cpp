// The C API on a valid case whose tensors are laid out at random and, at times, described wrongly: a status
// with a message, or the bytes that the C++ API gives.
#include "npuref/runtime/c_api.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <deque>

#include "npuref/cases/recipe.h"
#include "npuref/core/strided.h"
#include "npuref/fuzz/targets.h"
#include "npuref/runtime/operators.h"
#include "npuref/runtime/run.h"

namespace npuref::fuzz {
namespace {

using cases::Choices;

Call draw_call(Choices& choices) {
  return cases::expand(cases::draw_recipe(choices.pick_from(operators()), choices, {}));
}

DLDataType dlpack_dtype(DType dtype) {
  const int code = dtype == DType::BFloat16     ? int{kDLBfloat}
                   : dtype == DType::Float8E4M3 ? int{NPUREF_DL_E4M3FN}
                   : dtype == DType::Float8E5M2 ? int{NPUREF_DL_E5M2}
                   : dtype == DType::Float8E8M0 ? int{NPUREF_DL_E8M0}
                   : dtype == DType::Float4E2M1 ? int{NPUREF_DL_E2M1}
                   : dtype == DType::Float4E1M2 ? int{NPUREF_DL_E1M2}
                   : is_floating(dtype)         ? int{kDLFloat}
                   : dtype == DType::UInt8      ? int{kDLUInt}
                                                : int{kDLInt};
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(bit_width(dtype)), 1};
}

// Memory of exactly the size that its layout needs, so that ASan sees any stray access.
class Buffer {
 public:
  Buffer(Choices& choices, const Tensor& type)
      : dtype_(type.dtype()), shape_(type.shape()), strides_(shape_), byte_strides_(shape_) {
    const bool packed = bit_width(dtype_) == 4;
    const int width = bit_width(dtype_) / 8;
    std::int64_t extent = 1;
    offset_ = choices.below(3);
    for (std::size_t axis = shape_.size(); axis-- > 0;) {
      strides_[axis] = extent * choices.pick({1, 1, 1, -1, 2});
      byte_strides_[axis] = strides_[axis] * width;
      const std::int64_t steps = std::max<std::int64_t>(shape_[axis] - 1, 0);
      extent += steps * std::abs(strides_[axis]);
      if (strides_[axis] < 0) offset_ -= steps * byte_strides_[axis];
    }
    memory_.resize(type.size() == 0 ? offset_ : 2 + (packed ? std::ssize(type.bytes()) : extent * width));
    tensor_ = {memory_.data(),
               {kDLCPU, 0},
               static_cast<int>(shape_.size()),
               dlpack_dtype(dtype_),
               shape_.data(),
               packed ? nullptr : strides_.data(),
               static_cast<std::uint64_t>(offset_)};
  }

  void fill(const Tensor& values) {
    if (bit_width(dtype_) > 4) return scatter(values, memory_.data() + offset_, byte_strides_);
    std::ranges::copy(values.bytes(), memory_.begin() + offset_);
  }
  Tensor contents() const { return gather(dtype_, shape_, memory_.data() + offset_, byte_strides_); }
  const DLTensor* tensor() const { return &tensor_; }

  // In ways that claim no more memory than there is.
  void misdescribe(Choices& choices) {
    switch (choices.below(7)) {
      case 0: tensor_.dtype.code = choices.below(20); break;
      case 1: tensor_.dtype.bits = choices.below(tensor_.dtype.bits); break;
      case 2: tensor_.dtype.lanes = choices.pick({0, 2, 4}); break;
      case 3: tensor_.ndim = choices.pick({-1, 26, 1 << 30}); break;
      case 4: tensor_.data = nullptr; break;
      case 5: tensor_.shape = nullptr; break;
      default: tensor_.device.device_type = kDLExtDev;
    }
  }

 private:
  DType dtype_;
  Shape shape_;
  Shape strides_;
  Shape byte_strides_;
  std::int64_t offset_;
  std::vector<std::byte> memory_;
  DLTensor tensor_;
};

void set_attributes(NpurefCall* handle, const Call& call) {
  for (const AttributeSpec& spec : call.signature().attributes) {
    const std::string name(spec.name);
    const Attribute& value = call.attribute(name);
    if (const auto* integer = std::get_if<std::int64_t>(&value))
      npuref_set_int(handle, name.c_str(), *integer);
    if (const auto* flag = std::get_if<bool>(&value)) npuref_set_int(handle, name.c_str(), *flag ? 1 : 0);
    if (const auto* real = std::get_if<double>(&value)) npuref_set_float(handle, name.c_str(), *real);
    if (const auto* text = std::get_if<std::string>(&value))
      npuref_set_string(handle, name.c_str(), text->c_str());
  }
}

void run_c_api(Input input) {
  Choices choices(input);
  const Call call = draw_call(choices);
  NpurefCall* handle = nullptr;
  npuref_call_create(std::string(call.signature().name).c_str(), &handle);
  const std::unique_ptr<NpurefCall, void (*)(NpurefCall*)> owner(handle, npuref_call_destroy);
  set_attributes(handle, call);

  bool valid = true;
  std::deque<Buffer> buffers;
  const auto add_buffer = [&](const Tensor& type) -> Buffer& {
    Buffer& buffer = buffers.emplace_back(choices, type);
    if (choices.one_in(24)) {
      buffer.misdescribe(choices);
      valid = false;
    }
    return buffer;
  };
  NamedTensors expected = run(call);
  for (auto& [name, tensor] : expected) {
    if (bit_width(tensor.dtype()) == 4)
      tensor = tensor.reinterpreted(DType::UInt8, {std::ssize(tensor.bytes())});
    npuref_set_output(handle, name.c_str(), add_buffer(tensor).tensor());
  }
  for (const auto& [name, tensor] : call.named_inputs()) {
    Buffer& buffer = add_buffer(tensor);
    buffer.fill(tensor);
    npuref_set_input(handle, name.c_str(), buffer.tensor());
  }
  DLTensor type;
  const bool ran = npuref_output_type(handle, expected[0].name.c_str(), &type) == NPUREF_OK &&
                   npuref_run(handle) == NPUREF_OK;
  if (!ran && (valid || *npuref_last_error() == '\0'))
    throw std::logic_error(fmt::format("refused: '{}'", npuref_last_error()));
  for (std::size_t i = 0; valid && i < expected.size(); ++i) {
    if (!identical(buffers[i].contents(), expected[i].tensor))
      throw std::logic_error(expected[i].name + " differs");
  }
}

std::string describe_c_api(Input input) {
  Choices choices(input);
  const Call call = draw_call(choices);
  return fmt::format("{} {}", call.signature().name, fmt::join(to_arguments(call), " "));
}

}  // namespace

Target c_api_target() {
  return {"c_api", run_c_api, describe_c_api, [] { return random_seeds("c_api", 12); }};
}

}  // namespace npuref::fuzz
