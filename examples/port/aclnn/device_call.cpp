#include "device_call.h"

#include <algorithm>
#include <stdexcept>

using npuref::Tensor;

namespace {

aclTensor* create_tensor(const Tensor& type, void* memory) {
  const npuref::Shape& shape = type.shape();
  return aclCreateTensor(shape.data(), shape.size(), static_cast<aclDataType>(type.dtype()), nullptr, 0,
                         ACL_FORMAT_ND, shape.data(), shape.size(), memory);
}

std::multimap<std::string, std::function<bool(DeviceCall&)>>& launchers() {
  static std::multimap<std::string, std::function<bool(DeviceCall&)>> all;
  return all;
}

}  // namespace

void check(int status) {
  if (status == 0) return;
  const char* message = aclGetRecentErrMsg();
  throw std::runtime_error("status " + std::to_string(status) + ": " + (message == nullptr ? "" : message));
}

DeviceCall::DeviceCall(const npuref::Call& call, aclrtStream stream)
    : call_(call), stream_(stream), types_(npuref::infer(call)) {}

void* DeviceCall::allocate(std::size_t bytes) {
  if (bytes == 0) return nullptr;
  void* memory = nullptr;
  check(aclrtMalloc(&memory, bytes, ACL_MEM_MALLOC_HUGE_FIRST));
  owned_.emplace_back(memory, aclrtFree);
  return memory;
}

void* DeviceCall::upload(const Tensor& tensor) {
  const auto bytes = tensor.bytes();
  void* memory = allocate(bytes.size());
  if (memory != nullptr)
    check(aclrtMemcpy(memory, bytes.size(), bytes.data(), bytes.size(), ACL_MEMCPY_HOST_TO_DEVICE));
  return memory;
}

Tensor DeviceCall::download(const Tensor& type, const void* memory) const {
  Tensor tensor = Tensor::allocate(type.dtype(), type.shape());
  const auto bytes = tensor.mutable_bytes();
  if (!bytes.empty())
    check(aclrtMemcpy(bytes.data(), bytes.size(), memory, bytes.size(), ACL_MEMCPY_DEVICE_TO_HOST));
  return tensor;
}

aclTensor* DeviceCall::describe(const Tensor& type, void* memory) {
  aclTensor* tensor = create_tensor(type, memory);
  owned_.emplace_back(tensor, aclDestroyTensor);
  return tensor;
}

aclTensor* DeviceCall::input(std::string_view name) {
  return call_.has_input(name) ? describe(call_.input(name), upload(call_.input(name))) : nullptr;
}

aclTensorList* DeviceCall::list(std::string_view name) {
  std::vector<aclTensor*> members;
  for (const Tensor& member : call_.list(name)) members.push_back(create_tensor(member, upload(member)));
  aclTensorList* list = aclCreateTensorList(members.data(), members.size());
  owned_.emplace_back(list, aclDestroyTensorList);
  return list;
}

aclIntArray* DeviceCall::array(std::string_view name) {
  const auto values = call_.input(name).as<std::int64_t>();
  aclIntArray* array = aclCreateIntArray(values.data(), values.size());
  owned_.emplace_back(array, aclDestroyIntArray);
  return array;
}

aclTensor* DeviceCall::output(std::string_view name) {
  const std::size_t position = npuref::output_position(call_.signature(), name);
  const npuref::OutputType& type = types_[position];
  if (!type.produced) return nullptr;
  const std::size_t bytes = npuref::byte_size(type.dtype, type.shape);
  void* memory = outputs_[position] = allocate(bytes);
  // NaN in most types, so that an element left unwritten cannot pass by luck.
  if (memory != nullptr) check(aclrtMemset(memory, bytes, 0xFF, bytes));
  return describe(Tensor::placeholder(type.dtype, type.shape), memory);
}

npuref::NamedTensors DeviceCall::results() const {
  npuref::NamedTensors results = extra_;
  for (const auto& [position, memory] : outputs_) {
    const Tensor type = Tensor::placeholder(types_[position].dtype, types_[position].shape);
    results.push_back({call_.signature().outputs[position].name, download(type, memory)});
  }
  return results;
}

Launcher::Launcher(std::string op, std::function<bool(DeviceCall&)> launch) {
  launchers().emplace(std::move(op), std::move(launch));
}

bool Launcher::launch_any(DeviceCall& call) {
  const auto [first, last] = launchers().equal_range(call.call().op().name());
  return std::any_of(first, last, [&](const auto& entry) { return entry.second(call); });
}
