#pragma once

#include <cstdint>

#include "base/target.h"

// Factorizations and solves of blocks that fit the first cache, with vectors along their rows.
namespace pronghorn::runtime::linalg {

// Part of a matrix. One that is written has adjacent columns.
template <typename T>
struct Block {
  T& operator()(int64_t row, int64_t column) const {
    return data[row * row_step + column * column_step];
  }
  Block part(int64_t row, int64_t column, int64_t height, int64_t width) const {
    return {&(*this)(row, column), height, width, row_step, column_step};
  }
  Block transposed() const { return {data, columns, rows, column_step, row_step}; }

  T* data;
  int64_t rows;
  int64_t columns;
  int64_t row_step;
  int64_t column_step = 1;
};

template <Isa kIsa, typename T>
struct Kernels {
  // Replaces b by the x for which a x = b, where a is lower triangular.
  static void substitute(Block<T> a, Block<T> b, bool unit_diagonal);

  // Replaces the upper triangle by the u for which u'u = a. Returns the first step, from 1, whose
  // pivot is not positive, or 0.
  static int64_t cholesky(Block<T> a);

  // The steps of LU for the columns [first, last), which update no column after those. Whole rows
  // are exchanged. Returns the first step, from 1, whose pivot is zero, or 0. `space` has room for
  // a column of each step.
  static int64_t eliminate(Block<T> a, int64_t first, int64_t last, int32_t* pivots, T* space);
};

}  // namespace pronghorn::runtime::linalg
