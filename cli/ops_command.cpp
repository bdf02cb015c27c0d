#include <fmt/format.h>
#include <fmt/ranges.h>

#include "npuref/cli/terminal.h"
#include "npuref/infer/inference.h"

namespace npuref::cli {
namespace {

template <class Enum>
std::string names_of(const std::vector<Enum>& values, std::string_view separator) {
  std::vector<std::string_view> names;
  names.reserve(values.size());
  for (const Enum value : values) names.push_back(to_string(value));
  return fmt::to_string(fmt::join(names, separator));
}

std::string row(std::string_view name, const std::string& text) {
  return fmt::format("  {:<22}{}\n", name, text);
}

std::string describe(const Operator& op) {
  const Signature& signature = op.signature;
  std::string text = fmt::format("{}: {}\nChips: {}\n\nInputs\n", signature.name, signature.summary,
                                 signature.chips.empty() ? "any" : names_of(signature.chips, ", "));
  for (const InputSpec& input : signature.inputs) {
    text += row(input.name, fmt::format("{}{}; {}{}{}", input.arity == Arity::List ? "list of " : "",
                                        names_of(input.dtypes, "|"), input.shape,
                                        input.arity == Arity::Optional ? "; optional" : "",
                                        input.cpu_only ? "; CPU only" : ""));
  }
  text += "Attributes\n";
  for (const AttributeSpec& attribute : signature.attributes) {
    const std::string need =
        attribute.required ? "required" : "default " + to_string(attribute.default_value);
    text += row(attribute.name, fmt::format("{} ({})", attribute.meaning, need));
  }
  text += "Outputs\n";
  for (const OutputSpec& output : signature.outputs) {
    text += row(output.name, fmt::format("{}{}", output.type, output.cpu_only ? "; CPU only" : ""));
  }
  text += "Rules\n";
  for (const Rule& rule : all_rules(op)) {
    text += row(rule.label,
                fmt::format("{}{}", rule.statement, rule.at_run_time ? " (checked when running)" : ""));
  }
  return text;
}

int list_or_describe(const Program& program, const std::string& op) {
  if (!op.empty()) {
    print(describe(program.get(op)));
    return 0;
  }
  for (const Operator& each : program.operators)
    print(fmt::format("{:<24}{}\n", each.name(), each.signature.summary));
  return 0;
}

}  // namespace

Command ops_command(Program& program) {
  const auto op = std::make_shared<std::string>();
  return {"ops",
          "List the operators, or describe one",
          {{"OP", op.get(), "The operator to describe"}},
          "",
          [&program, op] { return list_or_describe(program, *op); }};
}

}  // namespace npuref::cli
