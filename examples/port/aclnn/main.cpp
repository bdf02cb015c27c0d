// A port that runs each case through aclnn, on device 0. Built against CANN, it has npuref judge an NPU. It
// has only ever been run against npuref::aclnn, which computes on the CPU.
//
//   npuref check MhcPre --port build/examples/port/aclnn/aclnn_port --persistent --soc ascend950

#include <cstdlib>
#include <iostream>
#include <optional>
#include <string>

#include "device_call.h"
#include "npuref/io/case_file.h"
#include "npuref/runtime/operators.h"

namespace {

class Device {
 public:
  explicit Device(npuref::Soc soc) {
    // Tells npuref::aclnn which chip to follow. CANN does not read it.
    setenv("NPUREF_SOC", std::string(to_string(soc)).c_str(), 0);
    check(aclInit(nullptr));
    check(aclrtSetDevice(0));
    check(aclrtCreateStream(&stream));
  }
  Device(const Device&) = delete;
  ~Device() {
    aclrtDestroyStream(stream);
    aclrtResetDevice(0);
    aclFinalize();
  }

  aclrtStream stream = nullptr;
};

// Returns why the case is skipped, if it is.
std::optional<std::string> serve(std::optional<Device>& device, const std::string& case_path,
                                 const std::string& out_path) {
  const npuref::Call call = npuref::io::read_case(case_path, npuref::get_operator).call;
  if (!npuref::device_limits(call, call.soc()).empty()) return "outside the chip's limits";
  if (!device) device.emplace(call.soc());
  DeviceCall on_device(call, device->stream);
  if (!Launcher::launch_any(on_device)) return "this release has no aclnn function for the case";
  npuref::io::write_outputs(out_path, on_device.results());
  return std::nullopt;
}

}  // namespace

int main(int argc, char** argv) try {
  std::optional<Device> device;
  if (argc == 3) return serve(device, argv[1], argv[2]) ? 77 : 0;

  for (std::string case_path, out_path;
       std::getline(std::cin, case_path, '\t') && std::getline(std::cin, out_path);) {
    const std::optional<std::string> skipped = serve(device, case_path, out_path);
    std::cout << (skipped ? "npuref: skip " + *skipped : "npuref: ok") << '\n' << std::flush;
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
