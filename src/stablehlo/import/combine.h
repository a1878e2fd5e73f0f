#pragma once

#include <span>

#include "stablehlo/import/tensors.h"

// The graph's Reduce and Scatter, for any scalar function as the combiner. The graph takes only
// elementwise ones, so one that holds a loop or an array is called on an element at a time.
namespace pronghorn::stablehlo {

Tensors add_reduce(graph::Reduce op, std::span<const Tensor> inputs,
                   std::span<const Tensor> initial);

// `op` drops updates that have an invalid start.
Tensors add_scatter(graph::Scatter op, std::span<const Tensor> inputs,
                    std::span<const Tensor> updates, std::span<const Tensor> starts);

}  // namespace pronghorn::stablehlo
