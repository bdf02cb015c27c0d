// Initialisation, devices, contexts, streams and events. Work is done at once, so they only keep their books.
#include "npuref/runtime/aclnn/device.h"

#include <chrono>
#include <cstdlib>
#include <optional>

#include "npuref/runtime/aclnn/handles.h"

namespace npuref::aclnn {
namespace {

struct Context {
  static constexpr std::string_view kStale = "has been destroyed";
  std::int32_t device;
};

struct Stream {
  static constexpr std::string_view kStale = Context::kStale;
};

struct Event {
  static constexpr std::string_view kStale = Context::kStale;
  std::optional<std::chrono::steady_clock::time_point> recorded;
};

std::atomic<bool> initialised = false;
thread_local aclrtContext current_context = nullptr;

Soc chip_of_environment() {
  const char* name = std::getenv("NPUREF_SOC");
  try {
    return name == nullptr || *name == 0 ? Soc::Any : parse_soc(name);
  } catch (const Error& error) {
    throw Error(fmt::format("NPUREF_SOC: {}", error.what()));
  }
}

std::atomic<Soc>& chosen_chip() {
  static std::atomic<Soc> chosen = chip_of_environment();
  return chosen;
}

void check_device(std::int32_t id) {
  if (id >= 0) return;
  throw Refusal(ACL_ERROR_RT_INVALID_DEVICEID, fmt::format("deviceId is {}; it must not be negative", id));
}

aclrtContext create_context(std::int32_t device) {
  check_device(device);
  return handles::add(std::make_shared<Context>(Context{device}));
}

aclrtContext default_context(std::int32_t device) {
  static std::mutex mutex;
  static auto* const contexts = new std::unordered_map<std::int32_t, aclrtContext>;
  const std::lock_guard lock(mutex);
  if (!contexts->contains(device)) contexts->emplace(device, create_context(device));
  return contexts->at(device);
}

aclrtContext require_context() {
  if (current_context != nullptr) return current_context;
  throw Refusal(ACL_ERROR_RT_CONTEXT_NULL, "this thread has no context; call aclrtSetDevice first");
}

std::chrono::steady_clock::time_point time_of(aclrtEvent event, std::string_view name) {
  const auto recorded = handles::get<Event>(event, name)->recorded;
  if (!recorded) throw Error(fmt::format("{} has not been recorded", name));
  return *recorded;
}

}  // namespace

Soc chip() { return chosen_chip(); }

void check_stream(aclrtStream stream) {
  if (stream != nullptr) handles::get<Stream>(stream, "stream");
}

}  // namespace npuref::aclnn

using namespace npuref::aclnn;

aclError aclInit(const char* /*configPath*/) {
  return guarded(__func__, {.invalid = ACL_ERROR_INVALID_PARAM, .internal = ACL_ERROR_INTERNAL_ERROR}, [] {
    if (initialised) throw Refusal(ACL_ERROR_REPEAT_INITIALIZE, "it has been called already");
    chosen_chip() = chip_of_environment();
    initialised = true;
  });
}

aclError aclFinalize() {
  initialised = false;
  return ACL_SUCCESS;
}

aclnnStatus aclnnInit(const char* /*configPath*/) {
  return guarded(__func__, kOperator, [] { chosen_chip() = chip_of_environment(); });
}

aclnnStatus aclnnFinalize() { return ACLNN_SUCCESS; }

const char* aclrtGetSocName() {
  const char* name = nullptr;
  guarded(__func__, kRuntime, [&] { name = chip() == npuref::Soc::Ascend910B ? "Ascend910B" : "Ascend950"; });
  return name;
}

aclError aclrtGetDeviceCount(uint32_t* count) {
  return guarded(__func__, kRuntime, [&] { *non_null(count, "count") = 1; });
}

aclError aclrtSetDevice(int32_t deviceId) {
  return guarded(__func__, kRuntime, [&] { current_context = default_context(deviceId); });
}

aclError aclrtGetDevice(int32_t* deviceId) {
  return guarded(__func__, kRuntime, [&] {
    *non_null(deviceId, "deviceId") = handles::get<Context>(require_context(), "the context")->device;
  });
}

aclError aclrtResetDevice(int32_t deviceId) {
  return guarded(__func__, kRuntime, [&] { check_device(deviceId); });
}

aclError aclrtSynchronizeDevice() { return ACL_SUCCESS; }

aclError aclrtGetRunMode(aclrtRunMode* runMode) {
  return guarded(__func__, kRuntime, [&] { *non_null(runMode, "runMode") = ACL_HOST; });
}

aclError aclrtCreateContext(aclrtContext* context, int32_t deviceId) {
  return guarded(__func__, kRuntime, [&] {
    non_null(context, "context");
    current_context = *context = create_context(deviceId);
  });
}

aclError aclrtSetCurrentContext(aclrtContext context) {
  return guarded(__func__, kRuntime, [&] {
    handles::get<Context>(context, "context");
    current_context = context;
  });
}

aclError aclrtGetCurrentContext(aclrtContext* context) {
  return guarded(__func__, kRuntime, [&] { *non_null(context, "context") = require_context(); });
}

aclError aclrtDestroyContext(aclrtContext context) {
  return guarded(__func__, kRuntime, [&] {
    if (context == default_context(handles::get<Context>(context, "context")->device)) {
      throw npuref::Error("context belongs to its device, and was not made by aclrtCreateContext");
    }
    handles::forget<Context>(context);
    if (context == current_context) current_context = nullptr;
  });
}

aclError aclrtCreateStream(aclrtStream* stream) {
  return guarded(__func__, kRuntime, [&] {
    non_null(stream, "stream");
    *stream = handles::add(std::make_shared<Stream>());
  });
}

aclError aclrtSynchronizeStream(aclrtStream stream) {
  return guarded(__func__, kRuntime, [&] { check_stream(stream); });
}

aclError aclrtSynchronizeStreamWithTimeout(aclrtStream stream, int32_t /*timeout*/) {
  return aclrtSynchronizeStream(stream);
}

aclError aclrtDestroyStream(aclrtStream stream) {
  return guarded(__func__, kRuntime, [&] { handles::destroy<Stream>(stream, "stream"); });
}

aclError aclrtCreateEvent(aclrtEvent* event) {
  return guarded(__func__, kRuntime, [&] {
    non_null(event, "event");
    *event = handles::add(std::make_shared<Event>());
  });
}

aclError aclrtRecordEvent(aclrtEvent event, aclrtStream stream) {
  return guarded(__func__, kRuntime, [&] {
    check_stream(stream);
    handles::get<Event>(event, "event")->recorded = std::chrono::steady_clock::now();
  });
}

aclError aclrtSynchronizeEvent(aclrtEvent event) {
  return guarded(__func__, kRuntime, [&] { handles::get<Event>(event, "event"); });
}

aclError aclrtStreamWaitEvent(aclrtStream stream, aclrtEvent event) {
  return guarded(__func__, kRuntime, [&] {
    check_stream(stream);
    handles::get<Event>(event, "event");
  });
}

aclError aclrtEventElapsedTime(float* ms, aclrtEvent startEvent, aclrtEvent endEvent) {
  return guarded(__func__, kRuntime, [&] {
    const auto elapsed = time_of(endEvent, "endEvent") - time_of(startEvent, "startEvent");
    *non_null(ms, "ms") = std::chrono::duration<float, std::milli>(elapsed).count();
  });
}

aclError aclrtDestroyEvent(aclrtEvent event) {
  return guarded(__func__, kRuntime, [&] { handles::destroy<Event>(event, "event"); });
}
