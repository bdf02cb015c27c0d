// A port of NsaCompress with a planted fault: it works on tiles of 64 columns and forgets a partial last one.
// Head sizes of 64, 128 and 192, the usual ones in models, all hide that.
//
//   npuref check NsaCompress --port build/examples/port/tail_fault_port
//   npuref check NsaCompress --port 'build/examples/port/tail_fault_port --fixed' --persistent

#include <algorithm>
#include <iostream>
#include <string>
#include <vector>

#include "npuref/core/convert.h"
#include "npuref/io/case_file.h"
#include "npuref/runtime/operators.h"
#include "npuref/runtime/run.h"

namespace {

using npuref::Tensor;

constexpr std::int64_t kTile = 64;

Tensor compress(const npuref::Call& call, bool fixed) {
  const Tensor& input = call.input("input");
  const std::vector<double> x = npuref::to_doubles(input);
  const std::vector<double> weight = npuref::to_doubles(call.input("weight"));
  const std::int64_t heads = input.shape()[1];
  const std::int64_t size = input.shape()[2];
  const std::int64_t length = call.integer("compressBlockSize");
  const std::int64_t tiles = fixed ? npuref::ceil_div(size, kTile) : std::max<std::int64_t>(size / kTile, 1);

  Tensor output = Tensor::zeros(input.dtype(), npuref::infer(call).front().shape);
  std::int64_t row = 0;
  const auto add_window = [&](std::int64_t first, std::int64_t head) {
    std::vector<float> sums(std::min(tiles * kTile, size));
    for (std::int64_t k = 0; k < length; ++k) {
      for (std::size_t d = 0; d < sums.size(); ++d) {
        sums[d] += static_cast<float>(weight[k * heads + head] * x[((first + k) * heads + head) * size + d]);
      }
    }
    npuref::write_values(output, row++ * size, std::vector<double>(sums.begin(), sums.end()),
                         npuref::Rounding::NearestAway);
  };
  std::int64_t begin = 0;
  for (const std::int64_t end : call.input("actSeqLenOptional").as<std::int64_t>()) {
    for (std::int64_t first = begin; first + length <= end; first += call.integer("compressStride")) {
      for (std::int64_t head = 0; head < heads; ++head) add_window(first, head);
    }
    begin = end;
  }
  return output;
}

// Returns false for a case that this port, like the device, does not implement.
bool serve(const std::string& case_path, const std::string& out_path, bool fixed) {
  const npuref::Call call = npuref::io::read_case(case_path, npuref::signature_of).call;
  if (call.signature().name != "NsaCompress" || call.integer("actSeqLenType") != 0) return false;
  npuref::io::write_outputs(out_path, {{"output", compress(call, fixed)}});
  return true;
}

}  // namespace

int main(int argc, char** argv) try {
  std::vector<std::string> arguments(argv + 1, argv + argc);
  const bool fixed = std::erase(arguments, "--fixed") > 0;
  if (arguments.size() == 2) return serve(arguments[0], arguments[1], fixed) ? 0 : 77;

  for (std::string case_path, out_path;
       std::getline(std::cin, case_path, '\t') && std::getline(std::cin, out_path);) {
    std::cout << (serve(case_path, out_path, fixed) ? "npuref: ok\n"
                                                    : "npuref: skip only offsets of NsaCompress\n")
              << std::flush;
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
