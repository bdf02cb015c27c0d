#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "npuref/cli/selection.h"
#include "npuref/cli/terminal.h"
#include "npuref/io/destination.h"
#include "npuref/io/output_file.h"
#include "npuref/runtime/run.h"

namespace npuref::cli {
namespace {

struct InferArguments {
  std::vector<std::string> words;
  std::string soc;
  std::string json;
};

int print_types(const Program& program, const InferArguments& arguments) {
  const Call call = call_from(program, arguments.words, arguments.soc);
  nlohmann::ordered_json json;
  std::string text;
  for (std::size_t i = 0; const OutputType& type : output_types(call)) {
    const std::string name(call.signature().outputs[i++].name);
    if (!type.produced && !call.op().rules) continue;  // nothing tells its type
    json["outputs"][name] = {
        {"shape", type.shape}, {"dtype", to_string(type.dtype)}, {"produced", type.produced}};
    text += fmt::format("{}={}{}\n", name, type_string(type.dtype, type.shape),
                        type.produced ? "" : "  (not produced)");
  }
  json["device_limits"] = device_limits(call, call.soc());
  for (const Soc chip : call.soc() == Soc::Any ? call.signature().chips : std::vector{call.soc()}) {
    const std::vector<std::string> broken = device_limits(call, chip);
    json["device_limits_by_soc"][std::string(to_string(chip))] = broken;
    for (const std::string& limit : broken) text += fmt::format("device limit on {}\n", limit);
  }
  if (!arguments.json.empty()) io::check_destination(arguments.json, io::FileKind::json_report());
  print(text);
  if (!arguments.json.empty()) io::write_file(arguments.json, json.dump(2) + "\n");
  return 0;
}

}  // namespace

Command infer_command(Program& program) {
  const auto arguments = std::make_shared<InferArguments>();
  return {"infer",
          "Give output shapes and dtypes, and any device limit that is broken",
          {Option("ARGS", &arguments->words, "OP or a case file, then NAME=VALUE...").required(),
           soc_option(arguments->soc, "The chip whose limits count"),
           {"--json FILE", &arguments->json, "Also write the result as JSON"}},
          std::string(kValueHelp) +
              "\n\nExample:\n  npuref infer DynamicMxQuant 'x=bf16[8,-1,7168]' dst_type=e4m3",
          [&program, arguments] { return print_types(program, *arguments); }};
}

}  // namespace npuref::cli
