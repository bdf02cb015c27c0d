#pragma once

#include <mutex>
#include <span>

#include "npuref/infer/inference.h"
#include "npuref/runtime/aclnn/function.h"
#include "npuref/runtime/aclnn/operands.h"

namespace npuref::aclnn {

// A call that has passed the first phase. It shares its tensors with the program, so it sees their new
// addresses and outlives their handles; it reads their memory only when it runs.
class Executor {
 public:
  static constexpr std::string_view kStale =
      "has been used or destroyed; it runs once, unless aclSetAclOpExecutorRepeatable is called first";

  // Throws Error unless the call is valid, within the chip's limits, and has outputs of the right types.
  Executor(const Function& function, std::span<const Argument> arguments, Soc soc);

  const Operator& op() const { return function_.op; }
  bool uses(const TensorView& tensor) const;

  // Writes nothing if it throws.
  void run();

  std::atomic<bool> repeatable = false;

 private:
  struct Operand {
    const Parameter* parameter;
    std::shared_ptr<const TensorView> view;  // null for an output that is not given
    std::size_t member = 0;
  };

  void take(const Parameter& parameter, const aclTensor* tensor);
  void take(const Parameter& parameter, const aclTensorList* list);
  void take(const Parameter& parameter, const aclIntArray* array);
  void take(const Parameter& parameter, const char* text);
  template <class Number>
  void take(const Parameter& parameter, Number number) {
    call_.set_attribute(parameter.position, Attribute(number));
  }
  void add_input(const Parameter& parameter, std::shared_ptr<const TensorView> view);
  bool is_left_out(const Parameter& parameter, const void* handle) const;
  static bool is_given(const Operand& output);
  bool check_output(const Operand& output, const OutputType& type) const;
  void check_outputs_are_disjoint() const;
  void run_scheduled(std::span<Tensor> results);

  const Function& function_;
  std::mutex running_;
  Call call_;
  OutputTypes types_;
  std::vector<Operand> inputs_;
  std::vector<Operand> outputs_;
  std::span<const Operand> written_;  // the first of those
};

}  // namespace npuref::aclnn
