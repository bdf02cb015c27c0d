#include "npuref/ttk/conversion.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "npuref/io/text.h"
#include "npuref/reference/reference.h"
#include "npuref/ttk/case_name.h"
#include "npuref/ttk/row_case.h"

namespace npuref::ttk {
namespace {

constexpr std::size_t kMostShown = 5;
constexpr std::string_view kBroken = "broken";
constexpr std::string_view kOtherShards = "in other shards";

class Converter {
 public:
  Converter(const RowChoice& choice, const RowListener& listener) : choice_(choice), listener_(listener) {}

  void convert(const io::TtkRow& row) {
    if (row.op.empty()) return refuse(row.error);
    const Operator* op = operator_of(row, choice_.known);
    if (std::ranges::count(choice_.wanted, op) == 0) {
      if (!row.error.empty() && ++others_broken_ <= kMostShown) listener_.on_warning(row.error);
      return skip("for other operators", row.op);
    }
    if (!row.enabled) return skip("disabled");
    const std::optional<Soc> soc = chip_for(*op, row, choice_.soc);
    if (!soc) return skip("for other chips", fmt::to_string(fmt::join(row.soc_series, ",")));
    const std::string name =
        row.name.empty() ? fmt::format("{}_line_{}", snake_case(op->name()), row.line) : row.name;
    const auto [first, is_new] = lines_.emplace(file_name_of(name), row.line);
    if (!is_new) {
      return refuse(fmt::format("line {}: the name {} is taken by line {}", row.line, io::excerpt(name),
                                first->second));
    }
    const std::int64_t number = taken_[op]++;
    if (number >= choice_.most_of_each.value_or(number + 1)) return skip("beyond --cases");
    if (!choice_.shard.contains(std::ssize(lines_) - 1)) return skip(kOtherShards);
    if (const std::optional<io::CaseFile> file = build(*op, row, *soc, name)) {
      try {
        listener_.on_case(first->first, *file);
        ++converted_;
      } catch (const reference::NoVerdict& refusal) {
        refuse(fmt::format("line {}: {}", row.line, refusal.what()));
      }
    }
  }

  RowCounts counts() const {
    RowCounts counts{converted_};
    for (const auto& [reason, skipped] : skipped_) {
      counts.skipped += fmt::format("; skipped {} {}", skipped.count, reason);
      if (!skipped.examples.empty())
        counts.skipped += fmt::format(" ({})", fmt::join(skipped.examples, ", "));
      if (reason == kBroken) counts.broken = skipped.count;
      if (reason == kOtherShards) counts.in_other_shards = skipped.count;
    }
    return counts;
  }

 private:
  struct Skipped {
    std::int64_t count = 0;
    std::set<std::string> examples;
  };

  std::optional<io::CaseFile> build(const Operator& op, const io::TtkRow& row, Soc soc,
                                    const std::string& name) {
    try {
      RowCase built = to_case(op, row, soc, choice_.seed);
      if (choice_.prepare && !names_files(row.inputs)) {
        io::at_place(fmt::format("line {}", row.line),
                     [&] { choice_.prepare(built.call, static_cast<std::uint32_t>(choice_.seed)); });
      }
      for (const std::string& warning : built.warnings)
        listener_.on_warning(fmt::format("line {}: {}", row.line, warning));
      io::CaseFile file{std::move(built.call), std::move(built.goldens), {{kNameKey, name}}};
      if (file.expected.empty()) file.metadata["seed"] = std::to_string(choice_.seed);
      if (!row.dump_prefix.empty()) file.metadata[kDumpPrefixKey] = row.dump_prefix;
      return file;
    } catch (const Error& error) {
      refuse(error.what());
      return std::nullopt;
    }
  }

  void skip(std::string_view reason, std::string_view example = {}) {
    Skipped& skipped = skipped_[reason];
    ++skipped.count;
    if (!example.empty() && skipped.examples.size() < kMostShown)
      skipped.examples.insert(io::excerpt(example));
  }

  void refuse(const std::string& message) {
    listener_.on_broken_row(message);
    skip(kBroken);
  }

  const RowChoice& choice_;
  const RowListener& listener_;
  std::map<std::string, std::int64_t> lines_;  // by file name
  std::map<const Operator*, std::int64_t> taken_;
  std::map<std::string_view, Skipped> skipped_;
  std::int64_t converted_ = 0;
  std::size_t others_broken_ = 0;
};

}  // namespace

RowCounts convert_rows(const std::filesystem::path& csv, const RowChoice& choice,
                       const RowListener& listener) {
  std::vector<std::string> unknown;
  const std::vector<io::TtkRow> rows = io::read_ttk_csv(csv, &unknown);
  if (!unknown.empty()) {
    listener.on_warning(fmt::format("{} column{} not understood, and not used: {:.1000}", unknown.size(),
                                    unknown.size() == 1 ? " is" : "s are",
                                    fmt::to_string(fmt::join(unknown, ", "))));
  }
  Converter converter(choice, listener);
  for (std::int64_t done = 0; const io::TtkRow& row : rows) {
    listener.on_progress(done++, std::ssize(rows));
    converter.convert(row);
  }
  return converter.counts();
}

}  // namespace npuref::ttk
