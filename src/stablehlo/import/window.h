#pragma once

#include <cstdint>

#include "graph/ops.h"
#include "stablehlo/syntax.h"

namespace pronghorn::stablehlo {

// graph::pad, for amounts from the program: it first checks the result against the size limit.
graph::Tensor checked_pad(graph::Tensor x, graph::Tensor fill, const Dims& low, const Dims& high,
                          const Dims& interior);

// A window sliding along one axis of an array that is first dilated and then padded.
struct WindowAxis {
  int64_t size = 1;
  int64_t stride = 1;
  int64_t dilation = 1;       // of the window
  int64_t base_dilation = 1;  // of the array
  int64_t low = 0;
  int64_t high = 0;

  // The number of places where the window fits.
  int64_t positions(int64_t extent) const;
  bool operator==(const WindowAxis&) const = default;
};
using Window = absl::InlinedVector<WindowAxis, 4>;

// From the attributes `window_strides`, `padding` and the two that are named, where present.
Window read_window(const Dictionary& attributes, const Dims& sizes, std::string_view base_dilations,
                   std::string_view window_dilations);

Dims window_positions(const Window& window, const Dims& shape);

// The window at each position: x's axes become positions, and the axes of the window that are
// longer than 1 follow them.
graph::Tensor sliding_windows(graph::Tensor x, graph::Tensor fill, const Window& window);

// The axes that sliding_windows added to an array of `rank`.
inline Dims window_axes(graph::Tensor windows, int64_t rank) {
  return other_axes(windows.rank(), sequence(rank));
}

}  // namespace pronghorn::stablehlo
