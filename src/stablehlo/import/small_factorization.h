#pragma once

#include "stablehlo/import/importer.h"

// potrf and getrf of real square matrices, written out element by element. Each element is an array
// over the batch, so a whole factorization is one elementwise kernel with the batch in its lanes.
namespace pronghorn::stablehlo {

Tensors potrf_written_out(Tensor a, bool lower);
Tensors getrf_written_out(Tensor a);

}  // namespace pronghorn::stablehlo
