#pragma once

#include <cstdint>

#include "runtime/routine_spec.h"

namespace pronghorn::runtime {

// Whether a contraction with this result can read such an operand, widening it as it packs.
bool can_contract(DType operand, DType result);

// Whether it takes two terms of these operands at once, which it cannot if they come widened.
bool contracts_pairs(DType lhs, DType rhs, DType result, int64_t shorter_side);

// The columns in one register tile of a contraction whose result has this type. An rhs of that type
// stored as [n / width][k][width] is read where it lies, with no packing.
int64_t panel_width(DType dtype);

// The rows in one register tile. A multiple of this many rows leaves no partial tile.
int64_t panel_height();

// Plans a contraction of f32 or f64, and subtracts it from the result.
template <typename T>
void subtract_contraction(const ContractionSpec& spec, const T* lhs, const T* rhs, T* result);

}  // namespace pronghorn::runtime
