#include "npuref/judge/dump.h"

#include <fmt/format.h>

#include <algorithm>

#include "npuref/core/error.h"
#include "npuref/io/case_file.h"
#include "npuref/io/forms.h"
#include "npuref/judge/symptoms.h"
#include "npuref/reference/reference.h"
#include "npuref/runtime/run.h"

namespace npuref::verify {
namespace {

using Weight = Unjudged::Weight;

struct Sorted {
  NamedTensors outputs;
  std::vector<Unjudged> unjudged;
  std::vector<std::string> notes;
};

Tensor in_its_type(const std::string& name, const Tensor& saved, const OutputType& type, Sorted& sorted) {
  try {
    const auto [tensor, form] = io::retype(saved, type.dtype, type.shape, io::Padding::Allowed);
    if (form.empty()) return tensor;
    const std::string said = fmt::format("{} was saved {}", name, form);
    sorted.notes.push_back(fmt::format("{}; its values were judged as {}", said, type_string(tensor)));
    add(sorted.unjudged,
        {.unit = "output type", .reason = "hidden by the form of the dump", .example = said});
    return tensor;
  } catch (const Error& error) {  // The judge makes a finding of it.
    sorted.notes.push_back(fmt::format("{} is in no form that can be judged: {}", name, error.what()));
    return saved;
  }
}

Sorted sort_out(const Call& call, const NamedTensors& got, bool picked) {
  const Signature& signature = call.signature();
  OutputTypes types = validate_for_run(call);
  if (types.empty()) types = output_types(call);
  Sorted sorted;
  for (const auto& [name, saved] : got) {
    const std::optional<std::size_t> position = signature.find_output(name);
    if (position && types[*position].produced) {
      io::add_output(sorted.outputs, signature, name, in_its_type(name, saved, types[*position], sorted));
    } else if (position) {
      // A device has a buffer for every output, written or not.
      add(sorted.unjudged, {.unit = "tensor",
                            .reason = "for an output that these attributes do not produce",
                            .example = name,
                            .weight = picked ? Weight::Avoidable : Weight::Inherent});
    } else {
      add(sorted.unjudged, {.unit = "tensor", .reason = "named as no output", .example = name});
    }
  }
  for (std::size_t i = 0; picked && i < types.size(); ++i) {
    const std::string& name = signature.outputs[i].name;
    if (!types[i].produced || find_tensor(sorted.outputs, name) != nullptr) continue;
    sorted.notes.push_back(name + " was not given, so it was not judged");
  }
  return sorted;
}

// It replaces any other cause: one that fits values from other inputs does so by chance.
void name_cause(Result& result, const std::string& cause) {
  constexpr int kAmpleEvidence = 64;
  constexpr std::string_view kLabel = "likely cause: ";
  const auto is_gross = [](const OutputReport& output) {
    return output.wrong > element_count(output.shape) / 2;
  };
  if (cause.empty() || std::ranges::none_of(result.outputs, is_gross)) return;
  for (OutputReport& output : result.outputs) {
    if (output.wrong > 0) output.likely_cause = cause;
  }
  for (Finding& finding : result.findings) {
    if (finding.property != "values") continue;
    std::erase_if(finding.details, [&](const std::string& detail) { return detail.starts_with(kLabel); });
    finding.details.push_back(std::string(kLabel) + cause);
  }
  Symptoms symptoms = *result.symptoms;
  for (OutputSymptoms& output : symptoms.wrong)
    output.matches = {{.cause = cause, .evidence = kAmpleEvidence}};
  result.symptoms = std::make_shared<const Symptoms>(std::move(symptoms));
}

}  // namespace

Result compare_dump(std::string name, const Call& call, const NamedTensors& got, const DumpOrigin& origin,
                    CompareOptions options) {
  Sorted sorted;
  try {
    sorted = sort_out(call, got, origin.picked);
  } catch (const reference::NoVerdict& error) {
    return {.name = std::move(name), .unjudged = {no_verdict(error.what())}};
  }
  if (origin.picked && sorted.outputs.empty()) {
    throw Error(call.signature().name +
                ": no output that these attributes produce is given, so there is nothing to judge");
  }
  options.partial |= origin.picked;
  Result result = compare(std::move(name), call, sorted.outputs, options);
  for (Unjudged& gap : sorted.unjudged) add(result.unjudged, std::move(gap));
  result.notes.insert(result.notes.end(), origin.notes.begin(), origin.notes.end());
  result.notes.insert(result.notes.end(), sorted.notes.begin(), sorted.notes.end());
  name_cause(result, origin.cause_of_gross_faults);
  return result;
}

}  // namespace npuref::verify
