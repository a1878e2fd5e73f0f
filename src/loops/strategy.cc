#include "loops/strategy.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <optional>
#include <ranges>

#include "loops/addressing.h"
#include "loops/survey.h"
#include "maths/definitions.h"

namespace pronghorn::loops {
namespace {

using Expression = Nest::Expression;
using Loop = Strategy::Loop;
using Role = Nest::Role;

// Instructions that unrolling may bring a nest up to, by heat.
constexpr std::array<int64_t, 3> kUnrollBudgets = {12, 32, 64};
// Summing the columns of a matrix in memory runs at 35 GB/s one row at a time, 46 with 8, 42 with
// 16 and 33 with 32 (two Zen 3 cores).
constexpr int64_t kBandRows = 8;
// An array this large does not stay in the second cache.
constexpr int64_t kStreamedBytes = 512 << 10;
// Complex division keeps more than this, and with four vectors of each half its code is spills.
constexpr int64_t kFewValues = 8;

class Chooser {
 public:
  Chooser(const Nest& nest, const Target& target, Heat heat)
      : nest_(nest),
        target_(target),
        heat_(heat),
        facts_(survey(nest, target, heat == Heat::kHot)) {}

  // The vector axis if there is one, and the instructions that the nest then takes.
  std::pair<std::optional<size_t>, double> cheapest_lanes() const {
    std::pair<std::optional<size_t>, double> best = {std::nullopt, estimate_scalar()};
    for (size_t axis = nest_.axes.size(); axis-- > 0;) {
      if (!can_vectorise(axis)) continue;
      if (const double cost = estimate(axis); cost < best.second) best = {axis, cost};
    }
    return best;
  }

  Strategy choose() {
    const auto [axis, instructions] = cheapest_lanes();
    vector_axis_ = axis;
    int64_t bytes = 0;
    for (const Access& access : facts_.accesses) bytes += footprint(access);
    strategy_.cycles = std::max(static_cast<int64_t>(instructions / 2), bytes / 16);
    order_loops();
    if (vector_axis_ && !tile_for_transpose()) {
      walk_in_bands();
      choose_lanes();
    }
    unroll();
    return std::move(strategy_);
  }

 private:
  int64_t extent(size_t axis) const { return nest_.axes[axis].extent; }
  bool is_reduced(size_t axis) const { return nest_.axes[axis].role == Role::kReduced; }

  int64_t footprint(const Access& access) const {
    int64_t bytes = access.width;
    for (size_t a = 0; a < nest_.axes.size(); ++a) bytes *= access.steps[a] != 0 ? extent(a) : 1;
    return bytes;
  }

  bool can_vectorise(size_t axis) const {
    if (!is_reduced(axis))
      return !contains(facts_.ordered_collisions, axis) || axis == facts_.ordered_collisions.back();
    if (facts_.ordered) return false;
    return facts_.running == 0 ||
           std::ranges::none_of(std::views::iota(axis + 1, nest_.axes.size()),
                                [&](size_t later) { return is_reduced(later); });
  }

  int64_t reduced_points() const {
    int64_t points = 1;
    for (size_t a = 0; a < nest_.axes.size(); ++a) points *= is_reduced(a) ? extent(a) : 1;
    return points;
  }

  double estimate_scalar() const {
    const int64_t chain = facts_.accumulators + facts_.running > 0 && reduced_points() > 8 ? 6 : 0;
    return static_cast<double>(nest_.points()) * static_cast<double>(std::max(facts_.cost, chain));
  }

  // In instructions.
  double estimate(size_t axis) const {
    const int64_t lanes = std::min(facts_.width, extent(axis));
    const int64_t vectors = nest_.points() / extent(axis) * ceil_div(extent(axis), facts_.width);
    const auto steps = static_cast<double>(vectors);
    const double sums = static_cast<double>(nest_.points()) / static_cast<double>(reduced_points());
    const int64_t pieces = std::popcount(static_cast<uint64_t>(lanes));
    const int64_t halvings = std::bit_width(static_cast<uint64_t>(lanes - 1));
    double total = steps * static_cast<double>(facts_.cost);
    for (const Access& access : facts_.accesses) {
      const int64_t step = std::abs(access.steps[axis]);
      int64_t extra = (access.writes ? 3 : 1) * lanes + (step == kIrregular ? 3 : 0);
      if (access.writes && step <= kMaxRecord && lanes == facts_.width && heat_ != Heat::kCold)
        extra = 2 * halvings;
      if (step <= kMaxInterleave) extra = step > 1 ? 2 * step : step * 2 * (pieces - 1);
      const double share = access.is_reduction ? 1.0 / static_cast<double>(reduced_points()) : 1.0;
      total += steps * share * static_cast<double>(extra);
    }
    if (is_reduced(axis)) {
      total += sums * static_cast<double>(3 * halvings * facts_.accumulators);
      total += steps * static_cast<double>(3 * halvings * facts_.running);
    }
    return total;
  }

  // How far apart, on a log scale, successive points along `axis` lie in memory.
  double spread(size_t axis) const {
    double sum = 0;
    double weights = 0;
    for (const Access& access : facts_.accesses) {
      if (access.steps[axis] == 0 || access.steps[axis] == kIrregular) continue;
      const auto weight = static_cast<double>(footprint(access));
      sum += weight * std::log2(static_cast<double>(std::abs(access.steps[axis])));
      weights += weight;
    }
    return weights == 0 ? 64 : sum / weights;
  }

  // Whether some access has a few elements along `axis` between one lane's and the next's.
  bool lies_between_lanes(size_t axis) const {
    return extent(axis) < 2 * facts_.width &&
           std::ranges::any_of(
               facts_.accesses,
               [&](const Access& access) {
                 const int64_t step = std::abs(access.steps[axis]);
                 const int64_t lane_step = std::abs(access.steps[*vector_axis_]);
                 return step != 0 && step < lane_step && lane_step != kIrregular;
               });
  }

  void order_loops() {
    std::vector<std::pair<int, double>> keys;
    for (size_t axis = 0; axis < nest_.axes.size(); ++axis) {
      const bool is_vector = axis == vector_axis_;
      strategy_.loops.push_back({axis, is_vector ? Loop::Kind::kVector : Loop::Kind::kPlain});
      if (is_reduced(axis)) {
        keys.emplace_back(is_vector ? 4 : 3,
                          facts_.ordered || facts_.running > 0 ? 0 : -spread(axis));
      } else if (is_vector) {
        keys.emplace_back(1, 0);
      } else {
        const bool inside = vector_axis_ && !is_reduced(*vector_axis_) && lies_between_lanes(axis);
        keys.emplace_back(inside ? 2 : 0, -spread(axis));
      }
    }
    std::ranges::stable_sort(strategy_.loops, {},
                             [&](const Loop& loop) { return keys[loop.axis]; });
    auto next = facts_.ordered_collisions.begin();
    for (Loop& loop : strategy_.loops) {
      if (!contains(facts_.ordered_collisions, loop.axis)) continue;
      loop = {*next, *next == vector_axis_ ? Loop::Kind::kVector : Loop::Kind::kPlain};
      ++next;
    }
  }

  bool may_repeat_points() const { return !nest_.in_place && !facts_.updates && !is_banded_; }

  Loop& vector_loop() { return *std::ranges::find(strategy_.loops, *vector_axis_, &Loop::axis); }

  // Where the lanes of an access are far apart, but its neighbours along another axis are adjacent,
  // walks square tiles, which are transposed in registers if the body is short enough to unroll.
  bool tile_for_transpose() {
    const size_t lane_axis = *vector_axis_;
    // Rows that share cache sets evict each other, so they are taken a whole line at a time.
    const bool thrashes = std::ranges::any_of(facts_.accesses, [&](const Access& access) {
      const int64_t step = access.steps[lane_axis];
      return footprint(access) >= kStreamedBytes && step != 0 && step != kIrregular &&
             step * access.width % 1024 == 0;
    });
    const int64_t side = std::min<int64_t>(
        thrashes ? facts_.width * kCacheLine / target_.vector_bytes : facts_.width, 16);
    if (reduced_points() > 1 || facts_.updates || extent(lane_axis) < side) return false;
    for (Loop& loop : strategy_.loops) {
      if (loop.axis == lane_axis) break;
      const auto fits = [&](size_t axis) {
        return extent(axis) >= side && (extent(axis) % side == 0 || may_repeat_points());
      };
      const bool transposes = std::ranges::any_of(facts_.accesses, [&](const Access& access) {
        const int64_t lane_step = std::abs(access.steps[lane_axis]);
        return access.steps[loop.axis] == 1 && lane_step >= side && lane_step != kIrregular;
      });
      if (!transposes || !fits(loop.axis) || !fits(lane_axis)) continue;
      loop = {loop.axis, Loop::Kind::kTiles, side, false, extent(loop.axis) % side != 0};
      const Loop within{loop.axis, Loop::Kind::kWithinTile, side,
                        facts_.cost * side <= (heat_ == Heat::kCold ? 32 : 256)};
      Loop& lanes = vector_loop();
      lanes.step = side;
      lanes.overlaps = extent(lane_axis) % side != 0;
      strategy_.loops.insert(strategy_.loops.begin() + (&lanes - strategy_.loops.data()) + 1,
                             within);
      return true;
    }
    return false;
  }

  // A walk down whole columns would take a line or two from each page, which no prefetcher follows.
  void walk_in_bands() {
    std::vector<Loop>& loops = strategy_.loops;
    const size_t rows = loops.back().axis;
    const size_t columns = *vector_axis_;
    if (!may_repeat_points() || facts_.running > 0 || is_reduced(columns) || !is_reduced(rows) ||
        loops.end()[-2].axis != columns || extent(rows) <= 2 * kBandRows) {
      return;
    }
    const auto is_streamed = [&](const Access& access) {
      return !access.is_reduction && access.steps[columns] == 1 && access.steps[rows] != 0 &&
             extent(columns) * access.width >= 8 * kCacheLine &&
             footprint(access) >= kStreamedBytes;
    };
    const auto is_scattered = [&](const Access& access) {
      return access.is_reduction && access.steps[columns] != 1;
    };
    is_banded_ = std::ranges::any_of(facts_.accesses, is_streamed) &&
                 std::ranges::none_of(facts_.accesses, is_scattered);
    if (is_banded_) loops.insert(loops.end() - 2, {rows, Loop::Kind::kBands, kBandRows});
  }

  // Several vectors at a time hide the latency of accumulators and of long chains of arithmetic.
  int64_t vectors_wanted() const {
    const bool regular = std::ranges::all_of(facts_.accesses, [&](const Access& access) {
      return std::abs(access.steps[*vector_axis_]) <= 1;
    });
    const bool is_short = facts_.cost < 24;
    if (heat_ == Heat::kCold || (is_short && !regular) || (facts_.updates && !regular)) return 1;
    if (facts_.running > 0 && is_reduced(*vector_axis_) && facts_.cost < 64) return 1;
    if (facts_.accumulators + facts_.running > 0 && facts_.cost <= 12) return 4;
    if (heat_ == Heat::kWarm) return facts_.accumulators + facts_.running > 0 && is_short ? 2 : 1;
    // Past the registers' number, spills cost more than latency. Timed on AVX2, with 16.
    if (is_short) return 2;
    const int64_t wanted = facts_.cost <= 100   ? 4
                           : facts_.cost <= 250 ? 3
                           : facts_.cost <= 600 ? 2
                                                : 1;
    // Many values at once hide each other's latency, unless they come from long polynomials.
    const bool is_wide = facts_.live_values > kFewValues &&
                         !uses([](Primitive op, DType) { return is_elementary(op); });
    return is_wide && facts_.cost > 64 ? 1 : wanted;
  }

  bool uses(absl::FunctionRef<bool(Primitive, DType)> is_wanted) const {
    return std::ranges::any_of(nest_.expressions, [&](const Expression& e) {
      return e.kind == Expression::Kind::kPrimitive && is_wanted(e.primitive, e.dtype);
    });
  }

  void choose_lanes() {
    Loop& loop = vector_loop();
    const int64_t points = extent(loop.axis);
    int64_t most = std::min<int64_t>(vectors_wanted() * facts_.width, kMaxLanes);
    // Each further pass down a few columns would wait as long for its accumulators as the first.
    const bool is_short_row =
        facts_.accumulators > 0 && !is_reduced(loop.axis) && facts_.cost <= 12 && points <= most;
    if (is_short_row) {
      loop.step = points;
      return;
    }
    most = std::min(most, std::max(points / facts_.width, int64_t{1}) * facts_.width);
    // LLVM takes a vector apart to carry it past a branch, unless its length is a power of two.
    const bool branches =
        uses([&](Primitive op, DType dtype) { return maths::has_rare_branch(op, dtype, target_); });
    if (branches) most = std::bit_floor<uint64_t>(most);
    const auto fewer = [&](int64_t lanes) { return branches ? lanes / 2 : lanes - facts_.width; };
    loop.step = std::min(points, most);
    for (int64_t lanes = most; lanes >= std::max(facts_.width, most / 2); lanes = fewer(lanes)) {
      if (points % lanes != 0) continue;
      loop.step = lanes;
      return;
    }
    if (points <= loop.step) return;
    // The step that wastes the fewest lanes, with a little in favour of longer ones.
    const auto work = [&](int64_t step) {
      return round_up(points, step) * (3 * step + facts_.width) / step;
    };
    for (int64_t lanes = most; lanes >= facts_.width; lanes = fewer(lanes)) {
      if (work(lanes) < work(loop.step)) loop.step = lanes;
    }
    if (is_reduced(loop.axis)) {
      loop.overlaps = may_repeat_points() && facts_.running == 0 && facts_.cost > 16;
    } else {
      // Overlapping stores cannot be forwarded to the loads of a short array's next reader.
      loop.overlaps = may_repeat_points() &&
                      (heat_ == Heat::kCold || points > 4 * facts_.width || facts_.cost > 16);
    }
  }

  void unroll() {
    const int64_t budget = kUnrollBudgets[static_cast<size_t>(heat_)];
    int64_t size = facts_.cost;
    if (vector_axis_) size *= ceil_div(vector_loop().step, facts_.width);
    bool innermost = true;
    for (Loop& loop : std::views::reverse(strategy_.loops)) {
      const bool within = loop.kind == Loop::Kind::kWithinTile;
      const int64_t trips = within ? loop.step : ceil_div(extent(loop.axis), loop.step);
      // Only unrolled neighbours can be joined into whole-vector accesses.
      const bool interleaves = loop.kind == Loop::Kind::kPlain && trips <= kMaxRecord &&
                               vector_axis_ && lies_between_lanes(loop.axis) &&
                               heat_ != Heat::kCold;
      if (!within) {
        loop.unrolled = trips == 1 || (innermost && !is_banded_ &&
                                       size * trips <= (interleaves ? 4 : 1) * budget);
      }
      innermost &= loop.unrolled;
      const bool has_tail = !within && loop.kind != Loop::Kind::kBands && !loop.overlaps &&
                            extent(loop.axis) % loop.step != 0;
      size = loop.unrolled ? size * trips : size * (has_tail ? 2 : 1) + 6;
    }
    strategy_.code_size = size;
  }

  const Nest& nest_;
  const Target& target_;
  Heat heat_;
  Survey facts_;
  bool is_banded_ = false;
  std::optional<size_t> vector_axis_;
  Strategy strategy_;
};

}  // namespace

Strategy choose_strategy(const Nest& nest, const Target& target, Heat heat) {
  return Chooser(nest, target, heat).choose();
}

std::optional<size_t> choose_vector_axis(const Nest& nest, const Target& target) {
  return Chooser(nest, target, Heat::kWarm).cheapest_lanes().first;
}

}  // namespace pronghorn::loops
