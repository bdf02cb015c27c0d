#include "npuref/properties/shapes/golden_misfit.h"

#include <algorithm>

#include "npuref/properties/shapes/golden_conventions.h"
#include "npuref/properties/shapes/golden_judge.h"
#include "npuref/properties/shapes/small_cases.h"

namespace npuref::shape_check {
namespace {

bool can_broadcast(const Shape& a, const Shape& b) {
  const auto [left, right] =
      std::mismatch(a.rbegin(), a.rend(), b.rbegin(), b.rend(),
                    [](std::int64_t x, std::int64_t y) { return x == y || x == 1 || y == 1; });
  return left == a.rend() || right == b.rend();
}

Shape without_ones(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

class Repairs {
 public:
  Repairs(Subject& subject, GoldenOracle& oracle, const Case& c, std::size_t output)
      : subject_(subject),
        oracle_(oracle),
        c_(c),
        output_(output),
        inferred_(subject.shapes(c).outputs[output].dims),
        realized_(oracle.realize(c).outputs[output]->shape) {
    for (std::size_t k = 0; k < c.operands().size(); ++k) {
      if (!c.operands()[k]->constant) data_.push_back(k);
    }
  }

  // A function that broadcasts some inputs is meant for any shapes of those, if the others are small enough.
  bool function_broadcasts() {
    if (!is_enlarged()) return false;
    bool some = false;
    for (const std::size_t k : data_) {
      Case probe = c_;
      for (const std::size_t i : data_)
        probe.operands()[i]->dims = i == k ? Shape{1, 3, 5, 7} : Shape{2, 1, 5, 7};
      const Answer answer = subject_.shapes(probe);
      const bool broadcast =
          answer.ending == Ending::kAccepted &&
          std::ranges::count(answer.outputs, Shape{2, 3, 5, 7}, &cann::OutputResult::dims) > 0;
      if (!broadcast && !fits_into(dims(k), inferred_)) return false;
      some = some || broadcast;
    }
    return some;
  }

  // NumPy broadcasts without being asked, so a difference of that kind needs other evidence.
  bool differs_by_broadcasting() const {
    const bool copies_weight = std::ranges::any_of(data_, [&](std::size_t k) { return is_copied_weight(k); });
    return !inputs_are_alike() && !copies_weight && (is_enlarged() || fits_into(realized_, inferred_)) &&
           element_count(realized_) != checked_product(inferred_);
  }

  bool some_repair_works() {
    return data_.size() > 1 && (an_ignored_input_misleads() || another_input_outgrows_the_first());
  }

  // A gradient has the shape of the forward input, which the call states. A golden that works it out from the
  // other inputs finds another only if they are not of the same forward call.
  bool is_another_forward_call() const {
    return name_has(subject_.op().name(), {"_grad", "_backprop", "_backward", "_transpose_v", "_deconv"}) &&
           c_.operands().size() > 1 && states(inferred_) &&
           (is_told_the_output() || (!has_input_of(realized_) && !is_enlarged()));
  }

  // The function repeats the shape of a later input, which the golden works out from the first.
  bool echoes_a_derived_input() {
    return !has_input_of(realized_) && !is_enlarged() && std::ranges::any_of(data_, [&](std::size_t k) {
      Case other = c_;
      other.operands()[k]->dims = realized_;
      return k != data_[0] && dims(k) == inferred_ && agreed_shape(other) == realized_;
    });
  }

  // Halving 3 gives 2 and 1, which broadcast; halving 9 does not. Nor do dims that were equal by chance.
  bool needs_tiny_dims() {
    if (!is_enlarged()) return false;
    const auto fails_with = [&](std::int64_t spread) {
      Case larger = c_;
      larger.disown();
      for (const std::size_t k : data_) {
        for (auto from_back = std::ssize(dims(k)); std::int64_t& dim : larger.operands()[k]->dims) {
          --from_back;
          if (dim == 2 || dim == 3) dim = 3 * dim + spread * from_back;
        }
      }
      return suits_golden(larger) && !oracle_.realize(larger).returned();
    };
    return fails_with(0) || (!has_input_of(realized_) && fails_with(2));
  }

  // An attribute names the layout while the inputs say ND, and the golden goes by the inputs.
  bool golden_needs_the_layout() {
    Case other = c_;
    lay_out(other);
    if (other == c_) return false;
    const Realized& realized = oracle_.realize(other);
    return output_ >= realized.outputs.size() || !realized.outputs[output_] ||
           realized.outputs[output_]->shape != realized_;
  }

  // NumPy has then broadcast no input.
  bool inputs_are_alike() const {
    return std::ranges::all_of(data_, [&](std::size_t k) { return dims(k) == dims(data_[0]); });
  }

  // Eight 4-bit values may travel in an int32, which a golden is handed unpacked.
  bool has_packed_input() const {
    for (std::size_t i = 0; i < c_.inputs.size(); ++i) {
      const std::vector<std::int32_t>& dtypes = subject_.op().inputs[i].dtypes;
      if (!c_.inputs[i].empty() && dtype_bits(c_.inputs[i][0].dtype) == 32 &&
          std::ranges::count(dtypes, 4, dtype_bits) > 0 &&
          checked_product(inferred_) == 8 * element_count(realized_)) {
        return true;
      }
    }
    return false;
  }

 private:
  const Shape& dims(std::size_t operand) const { return c_.operands()[operand]->dims; }

  // Whether an input has that shape, or holds it as values.
  bool states(const Shape& shape) const {
    return std::ranges::any_of(c_.operands(), [&](const Operand* operand) {
      return without_ones(operand->constant ? operand->values : operand->dims) == without_ones(shape);
    });
  }

  bool has_input_of(const Shape& shape) const {
    return std::ranges::any_of(data_, [&](std::size_t k) { return dims(k) == shape; });
  }

  bool is_told_the_output() const {
    return std::ranges::any_of(c_.operands(), [&](const Operand* operand) {
      return operand->constant && without_ones(operand->values) == without_ones(inferred_);
    });
  }

  // Whether the golden's output is the function's, broadcast.
  bool is_enlarged() const { return fits_into(inferred_, realized_) && inferred_ != realized_; }

  // The golden's shape for the output, if the function agrees there and on the first output.
  std::optional<Shape> agreed_shape(Case other) {
    other.disown();
    const Answer answer = subject_.shapes(other);
    if (other == c_ || answer.ending != Ending::kAccepted || !suits_golden(other) || has_vast_output(answer))
      return {};
    const Realized& realized = oracle_.realize(other);
    const auto agrees = [&](std::size_t i) {
      return i < realized.outputs.size() && realized.outputs[i] &&
             likeness(answer.outputs[i].dims, 0, *realized.outputs[i]) != Likeness::Different;
    };
    if (realized.remade || !agrees(output_) || (!agrees(0) && first_output_agrees())) return {};
    return realized.outputs[output_]->shape;
  }

  bool first_output_agrees() {
    const std::optional<golden::Array>& first = oracle_.realize(c_).outputs[0];
    return first && likeness(subject_.shapes(c_).outputs[0].dims, 0, *first) != Likeness::Different;
  }

  // A weight is meant to be smaller than the data, so an output that copies one is no misfit.
  bool is_copied_weight(std::size_t operand) const {
    std::size_t input = 0;
    for (std::size_t passed = c_.inputs[0].size(); passed <= operand;) passed += c_.inputs[++input].size();
    return name_has(subject_.op().inputs[input].name, {"gamma", "beta", "weight", "bias", "scale"}) &&
           realized_ == dims(data_[0]) && dims(operand) == inferred_ && inferred_.size() < realized_.size();
  }

  // Shapes that an input may have been meant to have.
  std::vector<Shape> shapes_for(const Shape& given) const {
    std::vector<Shape> shapes;
    if (given == inferred_) shapes.push_back(realized_);
    if (inferred_.size() == realized_.size()) {
      Shape& changed = shapes.emplace_back(given);
      for (std::size_t d = 0; d < inferred_.size(); ++d) {
        if (std::ranges::count(given, realized_[d]) == 0)
          std::ranges::replace(changed, inferred_[d], realized_[d]);
      }
    }
    for (const std::size_t k : data_) {
      if (fits_into(given, dims(k))) shapes.push_back(dims(k));
    }
    return shapes;
  }

  // The function takes dims from an input, and the golden gives the same with others there.
  bool an_ignored_input_misleads() {
    for (const std::size_t k : data_) {
      for (const Shape& shape : is_copied_weight(k) ? std::vector<Shape>() : shapes_for(dims(k))) {
        Case other = c_;
        other.operands()[k]->dims = shape;
        const std::optional<Shape> agreed = agreed_shape(other);
        if (agreed && element_count(*agreed) == element_count(realized_)) return true;
      }
    }
    return false;
  }

  // NumPy broadcasts the first input to later ones, which are rarely meant to be the larger.
  bool another_input_outgrows_the_first() {
    const Shape& first = dims(data_[0]);
    Case equal = c_;
    return std::ranges::any_of(data_, [&](std::size_t k) {
      if (!can_broadcast(dims(k), first) || fits_into(dims(k), first)) return false;
      equal.operands()[k]->dims = first;
      return agreed_shape(equal).has_value();
    });
  }

  Subject& subject_;
  GoldenOracle& oracle_;
  const Case& c_;
  std::size_t output_;
  Shape inferred_;
  Shape realized_;
  std::vector<std::size_t> data_;  // the operands that are not constants
};

}  // namespace

Misfit find_misfit(Subject& subject, GoldenOracle& oracle, const Precedents& precedents, const Case& c,
                   std::size_t output) {
  Repairs repairs(subject, oracle, c, output);
  if (repairs.has_packed_input() || repairs.golden_needs_the_layout()) return Misfit::Certain;
  if (c.vouched) return Misfit::None;
  if (precedents.has_unsupported_setting(c) || repairs.is_another_forward_call() ||
      repairs.echoes_a_derived_input() || repairs.needs_tiny_dims())
    return Misfit::Possible;
  if (precedents.has_known_form(c) || repairs.function_broadcasts()) return Misfit::None;
  if (precedents.breaks_relations(c)) return Misfit::Certain;
  return precedents.has_strange_rank(c) || repairs.differs_by_broadcasting() || repairs.some_repair_works()
             ? Misfit::Possible
             : Misfit::None;
}

}  // namespace npuref::shape_check
