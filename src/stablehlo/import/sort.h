#pragma once

#include <cstdint>
#include <span>

#include "stablehlo/import/tensors.h"

namespace pronghorn::stablehlo {

// The `k` largest elements along the last axis, largest first, and their s32 positions.
Tensors top_k(Tensor x, int64_t k);

// Sorts arrays of one shape together along `axis`, stably. The comparator is a scalar function of
// two elements of the first array, then two of the second, and so on.
Tensors sort(std::span<const Tensor> arrays, int64_t axis, const graph::Function& comparator);

// The first `count` elements of that sort.
Tensors sort_prefix(std::span<const Tensor> arrays, int64_t axis, const graph::Function& comparator,
                    int64_t count);

}  // namespace pronghorn::stablehlo
