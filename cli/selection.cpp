#include "npuref/cli/selection.h"

#include <fmt/format.h>

#include <algorithm>

#include "npuref/core/error.h"
#include "npuref/core/parallel.h"
#include "npuref/io/arguments.h"
#include "npuref/io/case_file.h"
#include "npuref/io/text.h"
#include "npuref/runtime/operators.h"

namespace npuref::cli {

Option threads_option() {
  const auto set = [](const std::string& text) {
    const int count = io::parse_number<int>(text).value_or(0);
    if (count < 1) throw Error(fmt::format("--threads is {}; it must be 1 or more", io::excerpt(text)));
    set_num_threads(count);
  };
  return {"--threads N", set, "Threads to use (default: one a core)"};
}

Option soc_option(std::string& soc, const std::string& purpose) {
  return {"--soc CHIP", &soc, purpose + ": ascend950, ascend910b or any"};
}

Options selection_options(Selection& selection, const std::string& default_cases) {
  return {{"OP", &selection.operators, "Operators (default: all)"},
          {"--cases N", &selection.cases, "Cases for each operator (default: " + default_cases + ")"},
          {"--seed N", &selection.seed, "The same seed gives the same cases (default: 1)"},
          {"--shard I/N", &selection.shard, "Take share I of N; I counts from 0 or from 1"},
          soc_option(selection.soc, "Keep within a chip's limits"),
          threads_option()};
}

Options domain_options(Selection& selection, const std::vector<std::string>& needed) {
  return {
      Option("--only NAME=V,V", &selection.only,
             "Keep to these dtypes, attribute values, dims or data, such as x=bfloat16, dst_type=35,36, "
             "x[-1]=%32 or data=normal; may be repeated")
          .needs(needed),
      Option("--huge", &selection.huge, "Add a case of more than 2^31 elements (needs up to 20 GB of memory)")
          .needs(needed)};
}

std::vector<const Operator*> selected_operators(const Program& program, const Selection& selection) {
  const Soc soc = selection.soc.empty() ? Soc::Any : parse_soc(selection.soc);
  std::vector<const Operator*> selected;
  for (const std::string& name : selection.operators) {
    const Operator& op = program.get(name);
    if (!op.signature.runs_on(soc)) {
      throw Error(fmt::format("{} has no kernel for {}; use --soc {} or --soc any", op.name(), to_string(soc),
                              to_string(op.signature.default_chip())));
    }
    if (std::ranges::count(selected, &op) == 0) selected.push_back(&op);
  }
  for (const Operator& op : program.operators) {
    if (selection.operators.empty() && op.signature.runs_on(soc)) selected.push_back(&op);
  }
  return selected;
}

Soc selected_chip(const Selection& selection, const Operator& op) {
  return selection.soc.empty() ? op.signature.default_chip() : parse_soc(selection.soc);
}

cases::Shard selected_shard(const Selection& selection) {
  if (selection.shard.empty()) return {};
  const std::vector<std::string_view> parts = io::split(selection.shard, '/');
  const auto part = [&](std::size_t i) {
    return parts.size() == 2 ? io::parse_number<std::int64_t>(parts[i]).value_or(-1) : -1;
  };
  if (part(1) < 1 || part(0) < 0 || part(0) > part(1)) {
    throw Error(fmt::format("--shard is {}; it must be I/N, such as 2/8, with I at most N",
                            io::excerpt(selection.shard)));
  }
  // CI systems count from 0 or from 1; either way N shards cover every case once.
  return {part(0) % part(1), part(1)};
}

Call call_from(const Program& program, std::span<const std::string> words, const std::string& soc) {
  const std::string& first = words.front();
  const bool is_path =
      first.find_first_of("./") != std::string::npos || std::filesystem::is_regular_file(first);
  const auto lookup = std::bind_front(&Program::get, program);
  Call call = is_path && find_operator(first, program.operators) == nullptr
                  ? io::read_case(first, lookup).call
                  : Call(program.get(first));
  io::apply_arguments(call, words.subspan(1));
  if (!soc.empty()) call.set_soc(parse_soc(soc));
  return call;
}

}  // namespace npuref::cli
