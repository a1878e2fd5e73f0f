#include "stablehlo/import/window.h"

#include "stablehlo/limits.h"

namespace pronghorn::stablehlo {
namespace {

int64_t dilated(int64_t extent, int64_t dilation) {
  if (extent == 0) return 0;
  require(dilation >= 1 && extent - 1 <= kMaxElements / dilation,
          "an extent of {} cannot be dilated by {}", extent, dilation);
  return (extent - 1) * dilation + 1;
}

}  // namespace

graph::Tensor checked_pad(graph::Tensor x, graph::Tensor fill, const Dims& low, const Dims& high,
                          const Dims& interior) {
  Dims shape = x.shape();
  for (size_t a = 0; a < shape.size(); ++a) {
    shape[a] = low[a] + dilated(shape[a], interior[a] + 1) + high[a];
  }
  check_shape(shape);
  return pad(x, fill, low, high, interior);
}

int64_t WindowAxis::positions(int64_t extent) const {
  const int64_t padded = low + dilated(extent, base_dilation) + high;
  const int64_t span = dilated(size, dilation);
  return padded <= 0 || span > padded ? 0 : (padded - span) / stride + 1;
}

Window read_window(const Dictionary& attributes, const Dims& sizes, std::string_view base_dilations,
                   std::string_view window_dilations) {
  const int64_t rank = std::ssize(sizes);
  const Dims strides = attributes.integers("window_strides", rank, 1);
  const Dims padding = attributes.integers("padding", 2 * rank, 0);
  const Dims base = attributes.integers(base_dilations, rank, 1);
  const Dims dilations = attributes.integers(window_dilations, rank, 1);
  Window window;
  for (int64_t a = 0; a < rank; ++a) {
    require(sizes[a] >= 0 && strides[a] > 0 && base[a] > 0 && dilations[a] > 0,
            "its window's sizes, strides and dilations must be positive");
    window.push_back(
        {sizes[a], strides[a], dilations[a], base[a], padding[2 * a], padding[2 * a + 1]});
  }
  return window;
}

Dims window_positions(const Window& window, const Dims& shape) {
  Dims positions;
  for (size_t a = 0; a < window.size(); ++a) positions.push_back(window[a].positions(shape[a]));
  return positions;
}

graph::Tensor sliding_windows(graph::Tensor x, graph::Tensor fill, const Window& window) {
  Dims shape = window_positions(window, x.shape());
  graph::AffineMap map = graph::AffineMap::identity(x.rank());
  Dims low, high, interior;
  for (int64_t a = 0; a < x.rank(); ++a) {
    const WindowAxis& axis = window[a];
    low.push_back(axis.low);
    high.push_back(axis.high);
    interior.push_back(axis.base_dilation - 1);
    map.steps[a] = axis.stride;
    if (axis.size == 1) continue;
    map.add_axis(a, axis.dilation);
    shape.push_back(axis.size);
  }
  check_shape(shape);
  if (product(shape) == 0) return broadcast(fill, shape);
  return view(checked_pad(x, fill, low, high, interior), std::move(map), shape);
}

}  // namespace pronghorn::stablehlo
