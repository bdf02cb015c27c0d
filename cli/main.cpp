#include "npuref/cli/main.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <filesystem>
#include <iostream>

#include "npuref/cli/command.h"
#include "npuref/cli/operator_option.h"
#include "npuref/core/error.h"
#include "npuref/io/mapped_file.h"
#include "npuref/io/text.h"

namespace npuref::cli {
namespace {

constexpr int kCouldNotJudge = 2;

template <class T>
T number_from(const std::string& option, const std::string& text, T least) {
  const std::optional<T> value = io::parse_number<T>(text);
  if (value && *value >= least) return *value;
  throw Error(fmt::format("{} is {}; it must be a {}number from {} up", option, io::excerpt(text),
                          std::is_integral_v<T> ? "whole " : "", least));
}

// Gives one word of the command line to an option's target.
struct Assign {
  const std::string& option;
  const std::string& text;

  void operator()(bool* /*flag*/) const {}
  void operator()(std::string* target) const {
    // As from a shell variable that is not set; it would pass for an option that was not given.
    if (text.empty() && target->empty()) throw Error(option + " is empty");
    *target = text;
  }
  void operator()(std::optional<std::string>* target) const { *target = text; }
  void operator()(std::vector<std::string>* target) const { target->push_back(text); }
  void operator()(double* target) const { *target = number_from(option, text, 0.0); }
  void operator()(std::uint64_t* target) const { *target = number_from<std::uint64_t>(option, text, 0); }
  void operator()(std::optional<std::int64_t>* count) const {
    *count = number_from<std::int64_t>(option, text, 1);
  }
  void operator()(const std::function<void(const std::string&)>& take) const { take(text); }
};

std::string bare_name(const Option& option) { return option.name.substr(0, option.name.find(' ')); }

CLI::Option* declare(CLI::App& app, const Option& option) {
  const std::string name = bare_name(option);
  if (const auto* flag = std::get_if<bool*>(&option.target)) return app.add_flag(name, **flag, option.help);
  const auto assign = [&option, name](const CLI::results_t& words) {
    for (const std::string& word : words) std::visit(Assign{name, word}, option.target);
    return true;
  };
  CLI::Option* declared = app.add_option(name, assign, option.help);
  if (name != option.name) declared->type_name(option.name.substr(name.size() + 1));
  if (std::holds_alternative<std::vector<std::string>*>(option.target)) {
    if (!name.starts_with('-') || option.name.ends_with("...")) declared->expected(-1)->allow_extra_args();
    declared->take_all();
  } else if (std::holds_alternative<std::function<void(const std::string&)>>(option.target)) {
    declared->take_all();
  }
  return declared;
}

void declare(CLI::App& app, const Command& command) {
  CLI::App& subcommand = *app.add_subcommand(command.name, command.summary)->footer(command.footer);
  for (const Option& option : command.options) {
    CLI::Option* declared = declare(subcommand, option)->required(option.is_required);
    if (!option.group.empty()) declared->group(option.group);
  }
}

void check_combination(const CLI::App& parsed, const Command& command) {
  const auto given = [&](const std::string& name) {
    return parsed.count(name.substr(0, name.find(','))) > 0;
  };
  for (const Option& option : command.options) {
    const std::string name = bare_name(option);
    if (!given(name)) continue;
    if (!option.needed.empty() && std::ranges::none_of(option.needed, given)) {
      throw Error(fmt::format("{} requires {}", name, fmt::join(option.needed, " or ")));
    }
    const auto other = std::ranges::find_if(option.excluded, given);
    if (other != option.excluded.end()) throw Error(fmt::format("{} excludes {}", name, *other));
  }
}

int run_program(Program program, int argc, char** argv) {
  CLI::App app("Verifies CANN shape functions and kernels, and runs the operators on the CPU.", program.name);
  app.set_version_flag("--version", "npuref " NPUREF_VERSION);
  app.require_subcommand(0, 1);
  app.footer("Exit status: 0 all holds, 1 a fault was found, 2 could not judge or run.");
  OperatorOption own_operator;
  Command commands[] = {ops_command(program),   infer_command(program), run_command(program),
                        check_command(program), gen_command(program),   compare_command(program)};
  for (Command& command : commands) {
    // `infer` needs shape rules, which a folder does not give.
    if (command.name != "infer")
      command.options = command.options + own_operator.options(command.name == "check");
    declare(app, command);
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kCouldNotJudge;
  }
  for (const Command& command : commands) {
    if (!app.got_subcommand(command.name)) continue;
    check_combination(*app.get_subcommand(command.name), command);
    own_operator.apply(program);
    return command.run();
  }
  std::cerr << app.help();
  return kCouldNotJudge;
}

// npuref itself goes without its directory, so that its replay lines hold on other machines too.
std::string program_name(const char* path) {
  return std::filesystem::path(path).filename() == "npuref" ? "npuref" : path;
}

}  // namespace

int main(int argc, char** argv, std::span<const Operator> operators) {
  try {
    const io::InputLog inputs;
    return run_program({program_name(argv[0]), operators}, argc, argv);
  } catch (const std::bad_alloc&) {
    std::cerr << "npuref: out of memory\n";
  } catch (const std::exception& error) {
    std::cerr << "npuref: " << error.what() << '\n';
  }
  return kCouldNotJudge;
}

}  // namespace npuref::cli
