#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "acl/acl.h"
#include "aclnn/acl_meta.h"
#include "npuref/infer/inference.h"

// Throws, with CANN's message, unless the status is 0.
void check(int status);

// One case on the device. It copies each operand there when it is asked for, and frees them all at the end.
class DeviceCall {
 public:
  DeviceCall(const npuref::Call& call, aclrtStream stream);

  const npuref::Call& call() const { return call_; }

  // The arguments of an aclnn function. An input that is absent, or an output that is not produced, is null.
  aclTensor* input(std::string_view name);
  aclTensorList* list(std::string_view name);
  aclIntArray* array(std::string_view name);
  aclTensor* output(std::string_view name);
  std::int64_t integer(std::string_view name) const { return call_.integer(name); }
  float real(std::string_view name) const { return call_.real(name); }
  char* text(std::string_view name) const { return const_cast<char*>(call_.text(name).c_str()); }

  // Calls both phases and waits for the result. Returns true.
  template <class Prepare, class Launch, class... Arguments>
  bool run(Prepare prepare, Launch launch, Arguments... arguments) {
    std::uint64_t workspace_size = 0;
    aclOpExecutor* executor = nullptr;
    check(prepare(arguments..., &workspace_size, &executor));
    check(launch(allocate(workspace_size), workspace_size, executor, stream_));
    check(aclrtSynchronizeStream(stream_));
    return true;
  }

  // For operands that take more than that.
  void* upload(const npuref::Tensor& tensor);
  aclTensor* describe(const npuref::Tensor& type, void* memory);
  npuref::Tensor download(const npuref::Tensor& type, const void* memory) const;
  void add_result(std::string name, npuref::Tensor tensor) {
    extra_.push_back({std::move(name), std::move(tensor)});
  }

  npuref::NamedTensors results() const;

 private:
  void* allocate(std::size_t bytes);

  const npuref::Call& call_;
  aclrtStream stream_;
  npuref::OutputTypes types_;
  std::map<std::size_t, void*> outputs_;
  npuref::NamedTensors extra_;
  std::vector<std::shared_ptr<const void>> owned_;
};

// Runs the case if it can, and says whether it did. The first that can is used.
struct Launcher {
  Launcher(std::string op, std::function<bool(DeviceCall&)> launch);
  static bool launch_any(DeviceCall& call);
};
