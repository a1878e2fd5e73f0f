#include "graph/affine_map.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

namespace pronghorn::graph {

AffineMap AffineMap::identity(int64_t rank) {
  return {Dims(rank, 0), sequence(rank), Dims(rank, 1)};
}

AffineMap& AffineMap::add_axis(int64_t source_axis, int64_t step) {
  const bool moves = source_axis != kBroadcast && step != 0;
  axes.push_back(moves ? source_axis : kBroadcast);
  steps.push_back(moves ? step : 0);
  return *this;
}

AffineMap AffineMap::then(const AffineMap& view) const {
  AffineMap composed{offsets, {}, {}};
  for (size_t v = 0; v < axes.size(); ++v) {
    if (axes[v] != kBroadcast) composed.offsets[axes[v]] += steps[v] * view.offsets[v];
  }
  for (size_t w = 0; w < view.axes.size(); ++w) {
    const int64_t v = view.axes[w];
    if (v == kBroadcast) {
      composed.add_axis(kBroadcast);
    } else {
      composed.add_axis(axes[v], steps[v] * view.steps[w]);
    }
  }
  return composed;
}

AffineMap AffineMap::canonical(std::span<const int64_t> shape) const {
  AffineMap map{offsets, {}, {}};
  for (size_t v = 0; v < axes.size(); ++v) map.add_axis(axes[v], shape[v] == 1 ? 0 : steps[v]);
  return map;
}

std::pair<int64_t, int64_t> AffineMap::reach(int64_t source_axis,
                                             std::span<const int64_t> shape) const {
  int64_t least = offsets[source_axis];
  int64_t greatest = least;
  for (size_t v = 0; v < axes.size(); ++v) {
    if (axes[v] == source_axis) (steps[v] < 0 ? least : greatest) += steps[v] * (shape[v] - 1);
  }
  return {least, greatest};
}

bool AffineMap::is_injective(std::span<const int64_t> shape) const {
  Dims finest_first = sequence(std::ssize(axes));
  std::ranges::sort(finest_first, {}, [&](int64_t v) { return std::abs(steps[v]); });
  Dims covered(offsets.size(), 0);
  for (int64_t v : finest_first) {
    if (shape[v] == 1) continue;
    if (axes[v] == kBroadcast || std::abs(steps[v]) <= covered[axes[v]]) return false;
    covered[axes[v]] += std::abs(steps[v]) * (shape[v] - 1);
  }
  return true;
}

std::optional<AffineMap> AffineMap::reshaped(std::span<const int64_t> from,
                                             std::span<const int64_t> to) const {
  // Runs of axes that move as one, innermost first.
  struct Run {
    int64_t axis, step, extent;
  };
  absl::InlinedVector<Run, 5> runs;
  for (size_t v = from.size(); v-- > 0;) {
    if (from[v] == 1) continue;
    if (!runs.empty() && runs.back().axis == axes[v] &&
        runs.back().step * runs.back().extent == steps[v]) {
      runs.back().extent *= from[v];
    } else {
      runs.push_back({axes[v], steps[v], from[v]});
    }
  }
  AffineMap map{offsets, Dims(to.size(), kBroadcast), Dims(to.size(), 0)};
  auto* run = runs.begin();
  for (size_t w = to.size(); w-- > 0;) {
    if (to[w] == 1) continue;
    if (run->extent % to[w] != 0) return std::nullopt;
    map.axes[w] = run->axis;
    map.steps[w] = run->step;
    run->step *= to[w];
    run->extent /= to[w];
    if (run->extent == 1) ++run;
  }
  return map;
}

std::string to_string(const AffineMap& map) {
  std::vector<std::string> indices;
  for (size_t a = 0; a < map.offsets.size(); ++a) {
    std::vector<std::string> terms;
    if (map.offsets[a] != 0) terms.push_back(std::to_string(map.offsets[a]));
    for (size_t v = 0; v < map.axes.size(); ++v) {
      if (map.axes[v] != a) continue;
      terms.push_back(map.steps[v] == 1 ? fmt::format("i{}", v)
                                        : fmt::format("{}*i{}", map.steps[v], v));
    }
    indices.push_back(terms.empty() ? "0" : fmt::format("{}", fmt::join(terms, " + ")));
  }
  return fmt::format("[{}]", fmt::join(indices, ", "));
}

}  // namespace pronghorn::graph
