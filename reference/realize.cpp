#include <atomic>
#include <stdexcept>

#include "npuref/core/convert.h"
#include "npuref/core/float_environment.h"
#include "npuref/reference/reference.h"

namespace npuref::reference {
namespace {

// Stores what it is given, and holds the reference to the sizes that it declared.
class Store : public Sink {
 public:
  explicit Store(const Signature& signature) : signature_(signature), outputs_(signature.outputs.size()) {}

  void declare(std::size_t output, DType dtype, Shape shape, Rounding rounding) override {
    Tensor& tensor = outputs_[output].tensor = Tensor::allocate(dtype, std::move(shape));
    // An odd count of 4-bit elements leaves a spare nibble.
    if (!tensor.bytes().empty()) tensor.mutable_bytes().back() = std::byte{0};
    outputs_[output].rounding = rounding;
  }

  void put(std::size_t output, std::int64_t offset, std::span<const double> values,
           std::span<const double> /*bounds*/) override {
    Output& stored = outputs_[output];
    if (!stored.tensor.has_data() || offset + std::ssize(values) > stored.tensor.size()) wrong_size(output);
    write_values(stored.tensor, offset, values, stored.rounding);
    stored.written += std::ssize(values);
  }

  bool wants_bounds() const override { return false; }

  NamedTensors take() {
    NamedTensors produced;
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      if (!outputs_[i].tensor.has_data()) continue;
      if (outputs_[i].written != outputs_[i].tensor.size()) wrong_size(i);
      produced.push_back({std::string(signature_.outputs[i].name), std::move(outputs_[i].tensor)});
    }
    return produced;
  }

 private:
  struct Output {
    Tensor tensor;
    Rounding rounding = Rounding::NearestEven;
    std::atomic<std::int64_t> written = 0;
  };

  [[noreturn]] void wrong_size(std::size_t output) const {
    throw std::logic_error(std::string(signature_.name) +
                           ": the values that the reference computed do not fill " +
                           std::string(signature_.outputs[output].name) + " exactly");
  }

  const Signature& signature_;
  std::vector<Output> outputs_;
};

}  // namespace

void sample(const Call& call, const Elements& wanted, Sink& sink) {
  const StandardFloats standard_floats;
  sink.wanted_ = &wanted;
  try {
    call.op().reference(call, sink);
  } catch (const Sink::Satisfied&) {
    return;
  }
}

NamedTensors realize(const Call& call) {
  const StandardFloats standard_floats;
  Store store(call.signature());
  call.op().reference(call, store);
  return store.take();
}

}  // namespace npuref::reference
