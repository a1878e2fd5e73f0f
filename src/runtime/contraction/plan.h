#pragma once

#include <cstdint>

#include "base/dtype.h"
#include "runtime/contraction/kernels.h"
#include "runtime/contraction/offsets.h"
#include "runtime/routine_spec.h"

namespace pronghorn::runtime::contraction {

// An array of the contraction, as a batch of matrices.
struct Layout {
  DType dtype = DType::kF32;
  Offsets batch, rows, columns;
};

enum class LhsPacking : uint8_t {
  kNone,       // read where it lies
  kRowMajor,   // widened row by row
  kTransposed  // in panels of one vector of rows
};

// How many pieces the rows and the columns of each matrix are cut into, one piece to a task.
struct Grid {
  int64_t rows = 1;
  int64_t columns = 1;
  int64_t tasks_per_grain = 1;
};

// Every decision about one contraction. Only `grid` depends on the number of threads, and it does
// not affect the order of any sum.
struct Plan {
  // The product is computed as its transpose, so `lhs` describes the second operand.
  bool swapped = false;
  Layout lhs, rhs, result;
  int64_t batch = 0, m = 0, n = 0, k = 0;

  Products products = Products::kSingle;
  bool subtracts = false;  // from what the result holds, which is otherwise replaced
  int64_t lanes = 0;
  int64_t tile_rows = 0;
  int64_t panel_width = 0;
  int64_t block_rows = 0, block_columns = 0, block_depth = 0;

  LhsPacking lhs_packing = LhsPacking::kNone;
  // This many leading columns of the rhs are read where they lie, in panels this far apart.
  int64_t unpacked_columns = 0;
  int64_t unpacked_panel_stride = 0;

  // With more than one slice, each slice of k is summed apart into a dense array of `partial`'s
  // layout, and those are then added in order.
  int64_t slices = 1;
  int64_t slice_depth = 0;
  Layout partial;

  Grid grid;

  // If the operands turn out to be one array, the result is symmetric. This many bands of rows then
  // start at the diagonal, and the rest is copied. It is 0 where that cannot be or would not pay.
  int64_t symmetric_bands = 0;
};

Products choose_products(DType lhs, DType rhs, DType result, int64_t shorter_side);

Plan make_plan(const ContractionSpec& spec, DType lhs, DType rhs, DType result,
               bool subtracts = false);

}  // namespace pronghorn::runtime::contraction
