#pragma once

#include <optional>

#include "graph/ops.h"

// Rewrites that spare a concatenation its trip through memory.
namespace pronghorn::transform {

// The gradient of slicing is a sum of padded slices. Where at most one term is not constant at each
// position, that is one concatenation.
std::optional<graph::Tensor> add_disjoint_pieces(graph::Tensor x, graph::Tensor y);

// Rolling an array, or padding it with its own rows, only picks rows. As a gather by a table, that
// is inlined into its readers at the cost of one load a row.
std::optional<graph::Tensor> gather_rows(graph::Builder& builder, const graph::Values& pieces,
                                         int64_t axis, const ArrayType& result);

}  // namespace pronghorn::transform
