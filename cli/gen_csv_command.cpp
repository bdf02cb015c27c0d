#include <fmt/format.h>

#include <algorithm>
#include <iostream>
#include <map>

#include "npuref/cli/case_writer.h"
#include "npuref/cli/selection.h"
#include "npuref/cli/terminal.h"
#include "npuref/io/text.h"
#include "npuref/ttk/case_name.h"
#include "npuref/ttk/row_case.h"

namespace npuref::cli {
namespace {

constexpr int kWarningsShown = 5;

class RowConverter {
 public:
  RowConverter(const Program& program, const GenArguments& arguments)
      : operators_(program.operators),
        arguments_(arguments),
        selected_(selected_operators(program, arguments.selection)),
        shard_(selected_shard(arguments.selection)),
        writer_(arguments) {
    if (!arguments.selection.soc.empty()) soc_ = parse_soc(arguments.selection.soc);
  }

  void convert(const io::TtkRow& row) {
    const Operator* op = ttk::operator_of(row, operators_);
    if (row.op.empty()) return complain(row.error);
    if (std::ranges::count(selected_, op) == 0) {
      if (!row.error.empty() && ++others_broken_ <= kWarningsShown)
        print(fmt::format("warning: {}\n", row.error));
      return skip("for other operators");
    }
    if (!row.enabled) return skip("disabled");
    const std::optional<Soc> soc = ttk::chip_for(*op, row, soc_);
    if (!soc) return skip("for other chips");
    const std::string name =
        row.name.empty() ? fmt::format("{}_line_{}", snake_case(op->name()), row.line) : row.name;
    const auto [first, is_new] = lines_.emplace(ttk::file_name_of(name), row.line);
    if (!is_new) {
      return complain(fmt::format("line {}: the name {} is taken by line {}", row.line, io::excerpt(name),
                                  first->second));
    }
    const std::int64_t number = taken_[op]++;
    if (number >= arguments_.selection.cases.value_or(number + 1)) return skip("beyond --cases");
    if (!shard_.contains(std::ssize(lines_) - 1)) return skip("in other shards");
    if (const std::optional<Call> call = build(*op, row, *soc)) {
      writer_.write(first->first, *call,
                    {{ttk::kNameKey, name}, {"seed", std::to_string(arguments_.selection.seed)}});
      ++written_;
    }
  }

  int finish() {
    std::string summary = fmt::format("{}: {} cases, seed {}, in {}", arguments_.csv, written_,
                                      arguments_.selection.seed, arguments_.directory);
    for (const auto& [reason, count] : skipped_) summary += fmt::format("; skipped {} {}", count, reason);
    print(summary + "\n");
    if (written_ > 0) writer_.finish();
    const bool any_to_write = written_ > 0 || skipped_.contains("in other shards");
    if (!any_to_write && !skipped_.contains("broken"))
      throw Error(arguments_.csv + " has no row to write a case for");
    return skipped_.contains("broken") ? 2 : 0;
  }

 private:
  std::optional<Call> build(const Operator& op, const io::TtkRow& row, Soc soc) {
    try {
      ttk::RowCase built = ttk::to_case(op, row, soc, arguments_.selection.seed);
      for (const std::string& warning : built.warnings)
        print(fmt::format("warning: line {}: {}\n", row.line, warning));
      return std::move(built.call);
    } catch (const Error& error) {
      complain(error.what());
      return std::nullopt;
    }
  }

  void skip(std::string_view reason) { ++skipped_[reason]; }
  void complain(std::string_view message) {
    print("");
    std::cerr << "npuref: " << arguments_.csv << ": " << message << '\n';
    skip("broken");
  }

  std::span<const Operator> operators_;
  const GenArguments& arguments_;
  std::vector<const Operator*> selected_;
  cases::Shard shard_;
  std::optional<Soc> soc_;
  CaseWriter writer_;
  std::map<std::string, std::int64_t> lines_;  // by file name
  std::map<const Operator*, std::int64_t> taken_;
  std::map<std::string_view, std::int64_t> skipped_;
  std::int64_t written_ = 0;
  std::int64_t others_broken_ = 0;
};

}  // namespace

int gen_from_csv(const Program& program, const GenArguments& arguments) {
  const std::vector<io::TtkRow> rows = io::read_ttk_csv(arguments.csv);
  RowConverter converter(program, arguments);
  for (std::int64_t done = 0; const io::TtkRow& row : rows) {
    show_progress("rows", done++, std::ssize(rows));
    converter.convert(row);
  }
  return converter.finish();
}

}  // namespace npuref::cli
