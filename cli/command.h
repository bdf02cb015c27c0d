#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "npuref/core/operator.h"

// Each subcommand is a table of options and a function. Only main.cpp sees CLI11, which is slow to compile.
namespace npuref::cli {

// The program that is running.
struct Program {
  std::string name;
  std::span<const Operator> operators;      // commands know no others
  std::vector<std::string> operator_words;  // the options that chose them, for replay lines to repeat
  std::function<void(Call&, std::uint32_t seed)>
      prepare_row;  // makes a CSV row's random inputs valid, if set

  // Throws Error that lists the operators.
  const Operator& get(std::string_view op) const;

  // The start of a replay line.
  std::vector<std::string> command(std::string subcommand) const;
};

struct Option {
  // A bool is a flag, and a vector may be given many times. A function is called for each value, and may
  // throw Error. Numbers must not be negative.
  using Target =
      std::variant<bool*, std::string*, std::optional<std::string>*, std::vector<std::string>*, double*,
                   std::uint64_t*, std::optional<std::int64_t>*, std::function<void(const std::string&)>>;

  // `name` is "--seed", "-o,--output DIR" with a name for the value, or "OP" for a positional argument. A
  // value name that ends in "..." takes several words at once.
  Option(std::string name, Target target, std::string help)
      : name(std::move(name)), target(std::move(target)), help(std::move(help)) {}

  Option required() &&;
  Option needs(std::vector<std::string> one_of) &&;
  Option excludes(std::vector<std::string> others) &&;

  std::string name;
  Target target;
  std::string help;
  bool is_required = false;
  std::vector<std::string> needed;  // it means nothing without one of these
  std::vector<std::string> excluded;
  std::string group;
};
using Options = std::vector<Option>;

// Lists the options under a heading of their own in --help. All but the first need the first.
Options option_group(const std::string& heading, Options options);

Options operator+(Options first, const Options& second);

struct Command {
  std::string name;
  std::string summary;
  Options options;
  std::string footer;
  std::function<int()> run;  // owns the options' targets; gives the exit status, or throws Error for status 2
};

// An option may change `program`, which outlives the commands.
Command ops_command(Program& program);
Command infer_command(Program& program);
Command run_command(Program& program);
Command check_command(Program& program);
Command gen_command(Program& program);
Command compare_command(Program& program);

}  // namespace npuref::cli
