#include "npuref/judge/report.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace npuref::verify {
namespace {

using Json = nlohmann::ordered_json;

Json describe_input(const InputSpec& spec, const Tensor& tensor) {
  Json input = {{"shape", tensor.shape()}, {"dtype", to_string(tensor.dtype())}};
  if (spec.shapes_outputs && tensor.dtype() == DType::Int64 && tensor.has_data()) {
    const auto values = tensor.as<std::int64_t>();
    input["values"] = std::vector(values.begin(), values.end());
  }
  return input;
}

Json describe_attribute(const Attribute& value) {
  std::string text = npuref::to_string(value);
  // JSON has no NaN or infinity.
  if (std::holds_alternative<std::string>(value) || !Json::accept(text)) return text;
  if (const auto* real = std::get_if<double>(&value)) return *real;
  return Json::parse(text);
}

std::string shell_word(const std::string& word) {
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=@%:,./";
  if (!word.empty() && word.find_first_not_of(kPlain) == std::string::npos) return word;
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

// `cases` is how many were judged.
const Unjudged* decisive(const std::vector<Unjudged>& unjudged, std::int64_t cases) {
  for (const Unjudged& gap : unjudged) {
    if (gap.weight == Unjudged::Weight::Essential) return &gap;
    std::int64_t count = 0;
    for (const Unjudged& other : unjudged) count += other.unit == gap.unit ? other.count : 0;
    const std::int64_t total = gap.total == 0 && gap.unit == "case" ? cases + count : gap.total;
    if (total > 0 && count > total - count) return &gap;
  }
  return nullptr;
}

void forbid_avoidable(std::vector<Unjudged>& unjudged) {
  for (Unjudged& gap : unjudged) {
    if (gap.weight == Unjudged::Weight::Avoidable) gap.weight = Unjudged::Weight::Essential;
  }
}

}  // namespace

std::string_view to_string(Severity severity) { return severity == Severity::Error ? "error" : "warning"; }

std::string_view to_string(Verdict verdict) {
  switch (verdict) {
    case Verdict::Pass: return "pass";
    case Verdict::Fail: return "fail";
    case Verdict::Untested: return "untested";
    default: return "error";
  }
}

std::string_view to_string(Basis basis) {
  constexpr std::string_view kNames[] = {"unstated",      "derived_bounds", "estimated_bounds",
                                         "ttk_criterion", "known_answer",   "no_known_answer"};
  return kNames[static_cast<std::size_t>(basis)];
}

void add(std::vector<Unjudged>& unjudged, Unjudged more) {
  if (more.count == 0) return;
  const auto same = std::ranges::find_if(
      unjudged, [&](const Unjudged& gap) { return gap.unit == more.unit && gap.reason == more.reason; });
  if (same == unjudged.end()) return unjudged.push_back(std::move(more));
  same->count += more.count;
  same->total += more.total;
  same->weight = std::max(same->weight, more.weight);
}

void set_case(Finding& finding, const Call& call) {
  const Signature& signature = call.signature();
  Json json = {{"op", signature.name}, {"inputs", Json::object()}, {"attrs", Json::object()}};
  for (std::size_t position = 0; position < signature.inputs.size(); ++position) {
    const InputSpec& spec = signature.inputs[position];
    for (std::size_t index = 0; const Tensor& tensor : call.list(position)) {
      // Not by [], which would search a long list's names for each member.
      json["inputs"].get_ref<Json::object_t&>().emplace_back(member_name(spec, index++),
                                                             describe_input(spec, tensor));
    }
  }
  for (std::size_t position = 0; position < signature.attributes.size(); ++position) {
    if (call.attribute(position).index() == 0) continue;
    json["attrs"][std::string(signature.attributes[position].name)] =
        describe_attribute(call.attribute(position));
  }
  if (call.soc() != Soc::Any) json["soc"] = to_string(call.soc());
  finding.case_json = json.dump(-1, ' ', false, Json::error_handler_t::replace);

  finding.case_text = signature.name;
  for (const std::string& word : to_arguments(call)) finding.case_text += " " + word;
}

std::string shell_command(const std::vector<std::string>& words) {
  std::string command;
  for (const std::string& word : words) command += (command.empty() ? "" : " ") + shell_word(word);
  return command;
}

Verdict Result::verdict() const {
  if (std::ranges::count(findings, Severity::Error, &Finding::severity) > 0) return Verdict::Fail;
  if (!error.empty()) return Verdict::Error;
  return cases > 0 && decisive_gap() == nullptr ? Verdict::Pass : Verdict::Untested;
}

const Unjudged* Result::decisive_gap() const { return decisive(unjudged, cases); }

void Result::make_strict() {
  for (Finding& finding : findings) finding.severity = Severity::Error;
  forbid_avoidable(unjudged);
}

int Report::exit_status() const {
  if (std::ranges::count(results, Verdict::Fail, &Result::verdict) > 0) return 1;
  const bool all_pass = std::ranges::count(results, Verdict::Pass, &Result::verdict) == std::ssize(results);
  // A check of what has changed has no results if no shape file has.
  const bool had_no_job = std::ranges::count(unjudged, "shape file", &Unjudged::unit) > 0;
  return all_pass && (!results.empty() || had_no_job) && decisive_gap() == nullptr ? 0 : 2;
}

const Unjudged* Report::decisive_gap() const { return decisive(unjudged, std::ssize(results)); }

void Report::make_strict() {
  for (Result& result : results) result.make_strict();
  forbid_avoidable(unjudged);
}

}  // namespace npuref::verify
