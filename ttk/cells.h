#pragma once

#include <span>

#include "npuref/ttk/csv.h"

// The cells of a TTK row that say something of each tensor. Such a cell has one entry for all tensors, one
// for each slot, or one for each tensor. All of these throw Error.
namespace npuref::io::ttk_cells {

using Slots = std::vector<TtkSlot>;

// A lone value stands for a tuple of one.
std::span<const Literal> members(const Literal& literal);

Slots parse_shapes(const Literal& shapes);
void set_dtypes(const Literal& cell, Slots& slots);
void set_origin_shapes(const Literal& cell, Slots& slots);
void set_ranges(const Literal& cell, Slots& slots);
void set_texts(const Literal& cell, Slots& slots, std::string TtkTensor::* field);

bool has_spare_ranges(const Literal& cell, const Slots& slots);

// These refuse a tensor that is not dense and row-major.
void check_formats(const Slots& slots);
void check_strides(const Literal& cell, Slots& slots);
void check_offsets(const Literal& cell, Slots& slots);
void check_storage_shapes(const Literal& cell, Slots& slots);

}  // namespace npuref::io::ttk_cells
