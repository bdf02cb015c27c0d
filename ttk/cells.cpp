#include "npuref/ttk/cells.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "npuref/core/signature.h"
#include "npuref/io/text.h"

namespace npuref::io::ttk_cells {
namespace {

bool is_flat(const Literal& literal) { return std::ranges::none_of(literal.items, &Literal::is_sequence); }

bool is_numbers(const Literal& literal) { return std::ranges::all_of(literal.items, &Literal::is_number); }

// An omitted tensor keeps its place.
std::size_t count_places(const Slots& slots) {
  std::size_t count = 0;
  for (const TtkSlot& slot : slots) count += slot.is_list ? slot.tensors.size() : 1;
  return count;
}

TtkTensor parse_shape(const Literal& dims) {
  TtkTensor tensor;
  for (const Literal& dim : members(dims)) tensor.shape.push_back(dim.integer());
  if (tensor.shape.size() > kMaxRank) {
    throw Error(fmt::format("a shape has rank {}; the limit is {}", tensor.shape.size(), kMaxRank));
  }
  return tensor;
}

// Pairs each tensor with its entry in a cell that has one entry for all, for each slot, or for each tensor.
template <class IsEntry, class Apply>
void distribute(const Literal& cell, Slots& slots, const IsEntry& is_entry, const Apply& apply) {
  static const Literal kNone;
  const auto pick = [&](const Literal* from, std::size_t index) {
    if (is_entry(*from)) return from;
    const std::vector<Literal>& items = from->sequence();
    return items.size() == 1 ? items.data() : index < items.size() ? &items[index] : &kNone;
  };
  const std::size_t count = count_places(slots);
  const bool flattened = count != slots.size() && cell.items.size() == count;
  for (std::size_t position = 0, flat = 0; TtkSlot & slot : slots) {
    for (std::size_t member = 0; member < slot.tensors.size(); ++member) {
      apply(slot.tensors[member], *pick(pick(&cell, flattened ? flat + member : position), member));
    }
    flat += slot.is_list ? slot.tensors.size() : 1;
    ++position;
  }
}

double range_value(const Literal& value) {
  const auto spelled = value.kind == Literal::Kind::String ? parse_number<double>(value.text) : std::nullopt;
  return spelled ? *spelled : value.real();
}

// Others, such as FRACTAL_NZ, store the elements in tiles.
bool is_row_major(std::string_view format) {
  constexpr std::string_view kPlain[] = {"ND", "NCL", "NCHW", "NHWC", "HWCN", "NCDHW", "NDHWC", "DHWCN"};
  return std::ranges::any_of(kPlain, std::bind_front(same_name, format));
}

[[noreturn]] void refuse_layout(const TtkTensor& tensor, const std::string& how) {
  throw Error(fmt::format("the tensor of shape {} {}; a case file holds only dense row-major tensors",
                          to_string(tensor.shape), how));
}

}  // namespace

std::span<const Literal> members(const Literal& literal) {
  return literal.is_sequence() ? std::span(literal.items) : std::span(&literal, literal.is_none() ? 0 : 1);
}

Slots parse_shapes(const Literal& shapes) {
  const std::span<const Literal> all = members(shapes);
  if (!all.empty() && std::ranges::all_of(all, &Literal::is_number)) return {{{parse_shape(shapes)}}};
  Slots slots;
  for (const Literal& shape : all) {
    TtkSlot& slot = slots.emplace_back(TtkSlot{.is_list = !is_flat(shape)});
    for (const Literal& member : slot.is_list ? std::span(shape.items) : std::span(&shape, 1)) {
      if (!member.is_none()) slot.tensors.push_back(parse_shape(member));
    }
  }
  return slots;
}

void set_dtypes(const Literal& cell, Slots& slots) {
  static constexpr std::size_t kLongestName = 64;
  distribute(cell, slots, std::not_fn(&Literal::is_sequence), [](TtkTensor& tensor, const Literal& dtype) {
    if (dtype.is_none())
      throw Error(fmt::format("the tensor of shape {} has no dtype", to_string(tensor.shape)));
    tensor.dtype = dtype.string().substr(0, kLongestName);
  });
}

void set_origin_shapes(const Literal& cell, Slots& slots) {
  const Slots origins = cell.is_none() ? slots : parse_shapes(cell);
  for (std::size_t i = 0; i < std::min(slots.size(), origins.size()); ++i) {
    for (std::size_t k = 0; k < std::min(slots[i].tensors.size(), origins[i].tensors.size()); ++k) {
      slots[i].tensors[k].origin_shape = origins[i].tensors[k].shape;
    }
  }
}

void set_ranges(const Literal& cell, Slots& slots) {
  static constexpr std::size_t kMostValues = 64;
  distribute(cell, slots, is_flat, [](TtkTensor& tensor, const Literal& entry) {
    const std::span<const Literal> values = members(entry);
    if (values.size() > kMostValues || !is_flat(entry)) {
      throw Error(fmt::format("a range must be (low, high, extra...), of at most {} numbers", kMostValues));
    }
    if (values.empty()) return;
    const Literal& high = values[values.size() > 1 ? 1 : 0];
    if (!values[0].is_none()) tensor.range.low = range_value(values[0]);
    if (!high.is_none()) tensor.range.high = range_value(high);
    for (std::size_t i = 2; i < values.size(); ++i) tensor.range.extras.push_back(range_value(values[i]));
  });
}

void set_texts(const Literal& cell, Slots& slots, std::string TtkTensor::* field) {
  static constexpr std::size_t kLongestPath = 4096;
  distribute(cell, slots, std::not_fn(&Literal::is_sequence), [&](TtkTensor& tensor, const Literal& text) {
    if (!text.is_none()) tensor.*field = text.string().substr(0, kLongestPath);
  });
}

bool has_spare_ranges(const Literal& cell, const Slots& slots) {
  return !is_flat(cell) && cell.items.size() > std::max(slots.size(), count_places(slots));
}

// TTK hands a golden each tensor in its origin format, and converts to that as it needs.
void check_formats(const Slots& slots) {
  for (const TtkSlot& slot : slots) {
    for (const TtkTensor& tensor : slot.tensors) {
      if (!is_row_major(tensor.format)) refuse_layout(tensor, "has format " + excerpt(tensor.format));
      const bool relabelled = tensor.origin_shape.value_or(tensor.shape) == tensor.shape &&
                              (tensor.format == "ND" || tensor.origin_format == "ND");
      if (tensor.format == tensor.origin_format || relabelled) continue;
      refuse_layout(tensor, fmt::format("is converted from {} to {}", excerpt(tensor.origin_format),
                                        excerpt(tensor.format)));
    }
  }
}

void check_strides(const Literal& cell, Slots& slots) {
  distribute(cell, slots, is_numbers, [](const TtkTensor& tensor, const Literal& entry) {
    const Shape strides = parse_shape(entry).shape;
    bool dense = strides.size() == tensor.shape.size();
    std::uint64_t stride = 1;
    for (std::size_t i = strides.size(); dense && i-- > 0; stride *= tensor.shape[i]) {
      dense = tensor.shape[i] == 1 || static_cast<std::uint64_t>(strides[i]) == stride;
    }
    if (!dense && !strides.empty()) refuse_layout(tensor, "has strides " + to_string(strides));
  });
}

void check_offsets(const Literal& cell, Slots& slots) {
  distribute(cell, slots, std::not_fn(&Literal::is_sequence),
             [](const TtkTensor& tensor, const Literal& offset) {
               if (!offset.is_none() && offset.integer() != 0)
                 refuse_layout(tensor, "starts at offset " + offset.text);
             });
}

void check_storage_shapes(const Literal& cell, Slots& slots) {
  distribute(cell, slots, is_numbers, [](const TtkTensor& tensor, const Literal& entry) {
    const Shape storage = parse_shape(entry).shape;
    if (storage.empty() || checked_product(storage) == checked_product(tensor.shape)) return;
    refuse_layout(tensor, "is a view of storage of shape " + to_string(storage));
  });
}

}  // namespace npuref::io::ttk_cells
