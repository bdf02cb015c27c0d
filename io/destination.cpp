#include "npuref/io/destination.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "npuref/io/output_file.h"
#include "npuref/io/safetensors.h"
#include "npuref/io/text.h"

namespace npuref::io {
namespace {

namespace fs = std::filesystem;

// Text that begins with `first` and has all of `marks`.
bool is_marked(const Bytes& bytes, char first, std::initializer_list<std::string_view> marks) {
  const auto has = [&](std::string_view mark) { return bytes.text().find(mark) != std::string_view::npos; };
  return bytes.text().starts_with(first) && std::ranges::all_of(marks, has);
}

bool matches(const FileKind& kind, const Bytes& bytes) {
  try {
    return kind.matches(bytes);
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

FileKind FileKind::case_file() {
  return {"a case file", [](const Bytes& bytes) { return index_safetensors(bytes).metadata.contains("op"); }};
}

FileKind FileKind::outputs(std::span<const Operator> operators) {
  const auto is_output = [operators](const StoredTensor& tensor) {
    return std::ranges::any_of(
        operators, [&](const Operator& op) { return op.signature.find_output(tensor.name).has_value(); });
  };
  return {"an output file", [is_output](const Bytes& bytes) {
            const TensorIndex index = index_safetensors(bytes);
            return !index.metadata.contains("op") && std::ranges::all_of(index.tensors, is_output);
          }};
}

FileKind FileKind::json_report() {
  return {"a JSON report of npuref", [](const Bytes& bytes) {
            return is_marked(bytes, '{', {R"("seed":)", R"("results":)"}) ||
                   is_marked(bytes, '{', {R"("outputs":)", R"("device_limits":)"});
          }};
}

FileKind FileKind::junit_report() {
  return {"a JUnit report of npuref",
          [](const Bytes& bytes) { return is_marked(bytes, '<', {"<testsuite", R"( name="npuref")"}); }};
}

FileKind FileKind::html_report() {
  return {"an HTML report of npuref",
          [](const Bytes& bytes) { return is_marked(bytes, '<', {"<html", ">npuref report<"}); }};
}

FileKind FileKind::sarif_report() {
  return {"a SARIF report of npuref",
          [](const Bytes& bytes) { return is_marked(bytes, '{', {R"("runs":)", R"("npuref")"}); }};
}

void check_destination(const fs::path& path, const FileKind& kind) {
  if (is_written_in_place(path) || !fs::exists(path)) return;
  if (InputLog::has_seen(path)) {
    throw Error(path.string() + " is also an input; writing there would destroy it");
  }
  const Bytes older = map_unlogged(path);
  if (older.data.empty() || matches(kind, older)) return;
  throw Error(fmt::format("{} exists and is not {}, so it is left alone; name another file, or remove it",
                          path.string(), kind.name));
}

void check_distinct(std::span<const fs::path> paths) {
  std::set<fs::path> targets;
  for (const fs::path& path : paths) {
    if (is_written_in_place(path) || targets.insert(fs::weakly_canonical(past_links(path))).second) continue;
    throw Error(path.string() + " is named for two outputs; one would replace the other");
  }
}

}  // namespace npuref::io
