#include "npuref/properties/shapes/seeds.h"

#include <fmt/format.h>

#include <algorithm>

#include "npuref/cann/repository.h"
#include "npuref/core/error.h"
#include "npuref/properties/shapes/case_text.h"
#include "npuref/ttk/csv.h"

namespace npuref::shape_check {
namespace {

constexpr std::size_t kMostSeeds = 200;

const io::Literal* find_attribute(const io::TtkRow& row, std::string_view name) {
  for (const auto& [key, value] : row.attributes) {
    if (same_name(key, name) && !value.is_none()) return &value;
  }
  return nullptr;
}

void flatten(const io::Literal& literal, std::vector<std::int64_t>& values) {
  if (!literal.is_sequence()) values.push_back(literal.integer());
  for (const io::Literal& item : literal.items) flatten(item, values);
}

// Says whether the row gives all of the operand.
bool read_operand(const io::TtkRow& row, const ParamDecl& param, const io::TtkTensor& tensor,
                  Operand& operand) {
  const std::optional<std::int32_t> dtype = find_cann_dtype(tensor.dtype);
  if (!dtype || !tensor.origin_shape || !is_concrete(*tensor.origin_shape))
    throw Error(param.name + " has an unknown dtype or no concrete shape");
  operand = {.dtype = *dtype,
             .format = find_format(tensor.origin_format).value_or(kFormatNd),
             .dims = *tensor.origin_shape};
  if (!param.value_dependent) return is_origin_format(operand.format);
  const io::Literal* values = find_attribute(row, param.name);
  try {
    if (values != nullptr) flatten(*values, operand.values);
  } catch (const Error&) {  // Fractions, which cases do not hold.
    return false;
  }
  return checked_product(operand.dims) == std::ssize(operand.values);
}

Case read_row(const Interface& op, const io::TtkRow& row) {
  Case c = plain_case(op, {1});
  // An ACLNN row follows the API's parameters, which need not be the operator's.
  c.vouched = !row.aclnn && row.inputs.size() <= op.inputs.size();
  for (std::size_t i = 0; i < op.inputs.size(); ++i) {
    const std::size_t count = i < row.inputs.size() ? row.inputs[i].tensors.size() : 0;
    const Presence presence = op.inputs[i].presence;
    if (count > 1 && presence != Presence::kDynamic)
      throw Error(op.inputs[i].name + " is not a list in the definition");
    if (count == 0 && presence != Presence::kOptional) {
      c.vouched = false;
      continue;
    }
    c.inputs[i].resize(count);
    for (std::size_t k = 0; k < count; ++k)
      c.vouched &= read_operand(row, op.inputs[i], row.inputs[i].tensors[k], c.inputs[i][k]);
  }
  for (std::size_t i = 0; i < op.outputs.size(); ++i) {
    if (op.outputs[i].presence != Presence::kDynamic) continue;
    const bool given = i < row.outputs.size() && !row.outputs[i].tensors.empty();
    if (given) c.output_counts[i] = row.outputs[i].tensors.size();
    c.vouched &= given;
  }
  for (std::size_t i = 0; i < op.attrs.size(); ++i) {
    const io::Literal* value = find_attribute(row, op.attrs[i].name);
    if (value != nullptr) c.attrs[i] = to_attr_value(c.attrs[i].kind, *value);
    c.vouched &= value != nullptr || (op.attrs[i].has_default && !op.attrs[i].required);
  }
  normalize(op, c);
  // An empty tensor in a case file is as often a test of refusal as not.
  for (const Operand* operand : c.operands()) c.vouched &= std::ranges::count(operand->dims, 0) == 0;
  c.vouched &= !is_huge(c);
  // The row's output shapes are no oracle: TTK only sizes buffers by them, and they are often wrong.
  return c;
}

std::size_t read_file(const Interface& op, const std::filesystem::path& path, Seeds& seeds) {
  std::size_t used = 0;
  const auto pass_over = [&](std::string reason, const std::string& why) {
    verify::add(seeds.unused, {.unit = "row",
                               .reason = std::move(reason),
                               .example = path.filename().string() + why,
                               .weight = verify::Unjudged::Weight::Inherent});
  };
  for (const io::TtkRow& row : io::read_ttk_csv(path)) {
    if (!row.enabled || !row.is_for(op.name())) continue;
    if (seeds.cases.size() >= kMostSeeds) {
      pass_over(fmt::format("of a case file past the first {}", kMostSeeds), "");
      continue;
    }
    try {
      if (!row.error.empty()) throw Error(row.error);
      seeds.cases.push_back(read_row(op, row));
      ++used;
    } catch (const Error& error) {
      pass_over("of a case file that could not be used", fmt::format(": {}", error.what()));
    }
  }
  return used;
}

double size_of(const Case& c) {
  double size = 0;
  for (const Operand* operand : c.operands())
    size += static_cast<double>(checked_product(operand->dims).value_or(1));
  return size;
}

}  // namespace

Seeds read_seeds(const Interface& op, const std::filesystem::path& file) {
  Seeds seeds;
  const auto is_csv = [](const std::filesystem::path& path) { return path.extension() == ".csv"; };
  for (const std::filesystem::path& path : cann::operator_files(file, is_csv, true)) {
    try {
      if (const std::size_t used = read_file(op, path, seeds); used > 0) {
        seeds.notes.push_back(fmt::format("started from {} rows of {}", used, path.string()));
      }
    } catch (const Error& error) {
      seeds.notes.push_back(fmt::format("not used: {}", error.what()));
    }
  }
  std::ranges::stable_sort(seeds.cases, {}, [](const Case& c) { return std::pair(!c.vouched, size_of(c)); });
  return seeds;
}

}  // namespace npuref::shape_check
