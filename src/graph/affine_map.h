#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "base/shape.h"

namespace pronghorn::graph {

// Takes an index of a view to an index of its source. Each axis of the view moves along at most one
// axis of the source, though several may move along the same one:
//
//   source[a] = offsets[a] + the sum of steps[v] * view[v] over each v with axes[v] == a
struct AffineMap {
  static constexpr int64_t kBroadcast = -1;

  Dims offsets;  // per source axis
  Dims axes;     // per view axis; kBroadcast if it moves along none
  Dims steps;    // per view axis; 0 with kBroadcast

  static AffineMap identity(int64_t rank);
  // With no view axes yet.
  static AffineMap origin(int64_t source_rank) { return {Dims(source_rank, 0), {}, {}}; }

  // Appends a view axis.
  AffineMap& add_axis(int64_t source_axis, int64_t step = 1);

  // The map of `view` taken of this view.
  AffineMap then(const AffineMap& view) const;
  // The same map on `shape`, with axes of extent 1 as broadcasts, so that equal maps compare equal.
  AffineMap canonical(std::span<const int64_t> shape) const;
  // The least and greatest index reached on a source axis, for a view of `shape` that is not empty.
  std::pair<int64_t, int64_t> reach(int64_t source_axis, std::span<const int64_t> shape) const;
  // Whether no two indices of `shape` reach the same source element.
  bool is_injective(std::span<const int64_t> shape) const;
  // The map of this view reshaped, unless that merges axes which do not move as one.
  std::optional<AffineMap> reshaped(std::span<const int64_t> from,
                                    std::span<const int64_t> to) const;

  bool operator==(const AffineMap&) const = default;
};

// As in `[i1, 2 + 3*i0]`.
std::string to_string(const AffineMap& map);

}  // namespace pronghorn::graph
