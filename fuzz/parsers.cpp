// The readers of users' files and words: a clean refusal, or a result that the rest of npuref can use.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "npuref/cases/suite.h"
#include "npuref/fuzz/targets.h"
#include "npuref/io/arguments.h"
#include "npuref/io/case_file.h"
#include "npuref/io/literal.h"
#include "npuref/io/npy.h"
#include "npuref/io/temporary_directory.h"
#include "npuref/io/text.h"
#include "npuref/runtime/operators.h"
#include "npuref/runtime/run.h"
#include "npuref/ttk/replay.h"
#include "npuref/ttk/row_case.h"

namespace npuref::fuzz {
namespace {

using Texts = std::vector<std::string>;

// One small case of each operator.
std::vector<Call> sample_calls() {
  std::vector<Call> calls;
  for (const Operator& op : operators()) {
    cases::Choices choices(cases::Random(3, op.name(), 0));
    calls.push_back(cases::expand(cases::draw_recipe(op, choices, {})));
  }
  return calls;
}

std::string npy_file(std::string_view header, std::size_t data_bytes) {
  return fmt::format("{}\1{}{:c}{}{}{}", io::kNpyMagic, '\0', static_cast<char>(header.size()), '\0', header,
                     std::string(data_bytes, '\1'));
}

void read_case(std::string_view text) {
  const io::CaseFile file = io::to_case(io::parse_safetensors(io::Bytes::of(text)), get_operator);
  run(file.call, Backend::Kernels);
  run(file.call, Backend::Reference);
}

Texts case_seeds() {
  const io::TemporaryDirectory directory;
  Texts seeds;
  for (const Call& call : sample_calls()) {
    io::write_case(directory / "case", call, {run(call).back()});
    seeds.emplace_back(io::map_file(directory / "case").text());
  }
  return seeds;
}

// The copy reads every byte that the tensor claims.
void read_npy(std::string_view text) { io::parse_npy(io::Bytes::of(text)).clone(); }

Texts npy_seeds() {
  return {npy_file("{'descr': '<V2', 'fortran_order': False, 'shape': (2, 3), }", 12),
          npy_file("{'descr': '<f1', 'fortran_order': True, 'shape': (2, 1, 4), }", 8),
          npy_file("{'descr': '>i8', 'fortran_order': True, 'shape': (), }", 8)};
}

void read_literal(std::string_view text) {
  const std::string printed = to_python(io::parse_literal(text));
  try {
    if (to_python(io::parse_literal(printed)) == printed) return;
  } catch (const Error& error) {
    // Printing adds the brackets of a bare tuple, which may be one level too many.
    if (std::string_view(error.what()).find("nest") != std::string_view::npos) return;
  }
  throw std::logic_error("it is printed as " + printed + ", which reads differently");
}

Texts literal_seeds() {
  return {"(((8,), (8, 4)), None, [])", R"({'a': True, "b\"": 'c' 'd', 'e': (float("-inf"), nan, -1.5e3)})"};
}

void read_csv(std::string_view text) {
  constexpr std::int64_t kMostBytes = 1 << 14;
  for (const io::TtkRow& row : io::parse_ttk_csv(text)) {
    const Operator* op = ttk::operator_of(row);
    if (op == nullptr) continue;
    const Soc soc = ttk::chip_for(*op, row, {}).value_or(Soc::Any);
    ttk::csv_row("case", ttk::to_case(*op, row, soc, 1, kMostBytes).call);
  }
}

Texts csv_seeds() {
  Texts seeds = {
      "api_name;tensor_view_shapes;tensor_dtypes;output_tensor_indexes;input_data_ranges;is_enabled;soc_"
      "series\r\n"
      "aclnnDynamicMxQuantV2;((2, 8), (2, 8), None);('bf16', 'e2m1', None);(1, 2);((-inf, None, "
      "nan),);True;-Ascend910B\r\n"};
  for (const Call& call : sample_calls()) seeds.push_back(ttk::csv_header() + ttk::csv_row("case", call));
  return seeds;
}

// An operator and its words, split at spaces; after a newline, what any file that they name holds.
void read_arguments(std::string_view text) {
  const std::size_t end = std::min(text.find('\n'), text.size());
  const std::vector<std::string_view> words = io::split(text.substr(0, end), ' ');
  if (words.empty()) return;
  Call call = make_call(words[0]);
  io::apply_arguments(call, Texts(words.begin() + 1, words.end()), [&](const auto&) {
    return io::Bytes::of(text.substr(std::min(end + 1, text.size())));
  });
  infer(call);
  run(call);
}

Texts argument_seeds() {
  Texts seeds = {"DynamicMxQuant x=f32[1,2]:1.5,-inf dst_type=e4m3", "DynamicMxQuant x=f16[2]@x.bin\n1234",
                 "DynamicMxQuant x=bf16@x.npy\n" + npy_seeds()[0]};
  for (const Call& call : sample_calls()) {
    seeds.push_back(fmt::format("{} {}", call.signature().name, fmt::join(to_arguments(call), " ")));
  }
  return seeds;
}

std::string_view as_text(Input input) { return io::Bytes{std::as_bytes(input)}.text(); }

Target parser_target(std::string name, void (*read)(std::string_view), Texts (*texts)()) {
  const auto run_target = [read](Input input) {
    try {
      read(as_text(input));
    } catch (const Error&) {
      return;
    }
  };
  const auto seeds = [texts] {
    std::vector<Seed> all;
    for (const std::string& text : texts()) all.emplace_back(text.begin(), text.end());
    return all;
  };
  return {std::move(name), run_target, [](Input input) { return fmt::format("{:?}", as_text(input)); },
          seeds};
}

}  // namespace

std::vector<Target> parser_targets() {
  return {parser_target("safetensors", read_case, case_seeds), parser_target("npy", read_npy, npy_seeds),
          parser_target("literal", read_literal, literal_seeds),
          parser_target("ttk_csv", read_csv, csv_seeds),
          parser_target("arguments", read_arguments, argument_seeds)};
}

}  // namespace npuref::fuzz
