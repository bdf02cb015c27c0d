#include "npuref/properties/shapes/subject.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "npuref/core/convert.h"
#include "npuref/core/error.h"

namespace npuref::shape_check {
namespace {

constexpr std::size_t kRemembered = 12;
constexpr std::uint64_t kSearchSteps = 500'000;
constexpr std::uint64_t kPatientSteps = 20'000'000;
constexpr std::uint32_t kSearchWaitMs = 60;
constexpr std::uint32_t kPatientWaitMs = 1000;
constexpr std::int64_t kCrashEffort = 20;
constexpr std::int64_t kHangEffort = 1000;

std::int64_t effort_of(const Answer& answer) {
  if (answer.ending == Ending::kHung) return kHangEffort;
  const auto steps = static_cast<std::int64_t>(std::min(answer.trace.steps, kSearchSteps));
  return (answer.ending == Ending::kCrashed ? kCrashEffort : 1) + steps / 10'000;
}

std::string encode_values(const Operand& operand) {
  const std::optional<DType> dtype = find_dtype(std::int64_t{operand.dtype});
  if (dtype && is_floating(*dtype)) {
    const Tensor tensor =
        from_doubles(*dtype, {std::ssize(operand.values)}, {operand.values.begin(), operand.values.end()});
    return {tensor.as<char>().begin(), tensor.as<char>().end()};
  }
  const std::size_t width = std::max(dtype_bits(operand.dtype) / 8, 1);
  std::string bytes;
  for (const std::int64_t value : operand.values) {
    const std::size_t kept = std::min(width, sizeof value);
    bytes.append(reinterpret_cast<const char*>(&value), kept).append(width - kept, '\0');
  }
  return bytes;
}

// A graph's node has its outputs' dtypes and formats before anything is inferred.
cann::TensorArg output_at_entry(const Case& c, const Combination& combination, std::uint32_t declaration) {
  const Allowed& allowed = combination.outputs[declaration];
  cann::TensorArg output{.declaration = declaration, .format = allowed.format};
  const Operand first = c.inputs.empty() || c.inputs[0].empty() ? Operand() : c.inputs[0][0];
  output.dtype = allowed.admits(first.dtype) ? first.dtype : allowed.dtypes[0];
  for (std::size_t i = 0; i < c.inputs.size(); ++i) {
    const std::int32_t format = c.inputs[i].empty() ? kFormatNd : c.inputs[i][0].format;
    if (format == kFormatNd) continue;
    if (format != combination.inputs[i].format || output.format == kFormatNd) output.format = format;
    break;
  }
  return output;
}

}  // namespace

std::pair<std::int64_t, std::int64_t> bounds_of(Span span, std::int64_t n) {
  const std::int64_t least = std::min<std::int64_t>(n, 1);
  if (span == Span::UpTo) return {least, n};
  if (span == Span::From) return {n, 2 * n + 1};
  return span == Span::Exact ? std::pair(n, n) : std::pair(least, kUnknownDim);
}

cann::Query Subject::to_query(const Request& request, bool patient) const {
  const Case& c = request.c;
  cann::Query query{.op = op_.name(),
                    .function = request.function,
                    .soc = platform_name(c.soc),
                    .declared_inputs = static_cast<std::uint32_t>(c.inputs.size()),
                    .declared_outputs = static_cast<std::uint32_t>(c.output_counts.size()),
                    .attrs = c.attrs,
                    .fill = request.fill,
                    .verbose_logging = request.logging,
                    .stray_input = request.stray_input,
                    .step_limit = patient ? kPatientSteps : kSearchSteps,
                    .wait_limit_ms = patient ? kPatientWaitMs : kSearchWaitMs};
  // CANN packs attributes end to end, so reading a dtype as int64 and narrowing it is harmless there.
  for (AttrValue& attr : query.attrs) {
    if (attr.kind == AttrKind::kType) attr.kind = AttrKind::kInt;
  }
  for (std::uint32_t i = 0; i < c.inputs.size(); ++i) {
    for (const Operand& operand : c.inputs[i]) {
      query.inputs.push_back({i, operand.dtype, operand.format, operand.seen_dims(), operand.seen_constant(),
                              operand.seen_constant() ? encode_values(operand) : ""});
      if (request.function != cann::Function::kRange) continue;
      cann::TensorArg& input = query.inputs.back();
      input.greatest_dims = input.dims;
      for (std::size_t k = 0; k < operand.dims.size(); ++k) {
        if (operand.hidden.hides_dim(k))
          std::tie(input.dims[k], input.greatest_dims[k]) = bounds_of(request.span, operand.dims[k]);
      }
    }
  }
  const std::vector<const Combination*> matches = matching_combinations(op_, c);
  for (std::uint32_t i = 0; i < c.output_counts.size(); ++i) {
    query.outputs.insert(query.outputs.end(), c.output_counts[i],
                         output_at_entry(c, matches.empty() ? op_.combinations[0] : *matches[0], i));
  }
  for (std::size_t i = 0; i < request.earlier.size(); ++i) query.outputs[i].dims = request.earlier[i];
  return query;
}

Answer Subject::call(Request request) {
  request.c.disown();
  request.c.logging = false;
  for (const auto& [asked, answer] : recent_) {
    if (asked == request) return answer;
  }
  const bool patient = patient_ || (!hangs_ && !is_huge(request.c));
  Answer answer = callee_.call(to_query(request, patient));
  hangs_ |= patient && answer.ending == Ending::kHung && !is_huge(request.c);
  effort_ += effort_of(answer);
  if (recent_.size() == kRemembered) recent_.pop_back();
  recent_.emplace_front(std::move(request), answer);
  return answer;
}

void Subject::set_patient(bool patient) {
  patient_ = patient;
  recent_.clear();
}

std::size_t Subject::output_declaration(const Case& c, std::size_t flat) {
  std::size_t declaration = 0;
  while (flat >= c.output_counts[declaration]) flat -= c.output_counts[declaration++];
  return declaration;
}

std::string Subject::output_name(const Case& c, std::size_t flat) const {
  const std::size_t declaration = output_declaration(c, flat);
  const ParamDecl& output = op_.outputs[declaration];
  for (std::size_t i = 0; i < declaration; ++i) flat -= c.output_counts[i];
  return output.presence == Presence::kDynamic ? fmt::format("{}.{}", output.name, flat) : output.name;
}

std::string Subject::locate(const std::vector<cann::CodeAddress>& addresses) {
  const std::string location = callee_.locate(addresses);
  return location.empty() ? fmt::format("{}:{}", op_.registration.file, op_.registration.line) : location;
}

}  // namespace npuref::shape_check
