#include "runtime/contraction/plan.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <limits>
#include <utility>

#include "base/error.h"
#include "base/target.h"
#include "runtime/contraction/contraction.h"
#include "runtime/contraction/kernels.h"
#include "runtime/thread_pool.h"

namespace pronghorn::runtime::contraction {
namespace {

constexpr Stride kLhs = &Axis::lhs_stride;
constexpr Stride kRhs = &Axis::rhs_stride;
constexpr Stride kResult = &Axis::result_stride;

// Measurements are in GFLOP/s of f32 on one Zen 3 core, whose peak is 102, for m x n x k.

// A block of the rhs takes half of the smallest L2 cache that CPUs of each width have.
int64_t rhs_block_bytes() { return (host_target().isa == Isa::kAvx512 ? 512 : 256) << 10; }
// 1024^3 runs at 89 with blocks 256 deep, and at 93 with 512 or 1024.
constexpr int64_t kBlockDepth = 512;
// With the rhs block and the offset tables, this fills a thread's scratch memory.
constexpr int64_t kLhsBlockBytes = 1280 << 10;
constexpr int64_t kLongestBlock = 4096;
// Steps this long along k use few of a cache's sets. With a transposed lhs, 128 x 128 x 1024 runs
// at 90 packed and 80 in place.
constexpr int64_t kFarBytes = 512;
// A far-strided rhs that fits the cache is packed for more rows than this: 784 x 512 x 128 runs at
// 95 packed and 83 in place, and 16 x 256 x 64 at 95 in place.
constexpr int64_t kRowsWorthPacking = 96;
// For this few rows a larger rhs is read once, in place, a few whole rows at a time:
// 8 x 4096 x 3072 runs at 36 either way, and 32 x 4096 x 3072 at 52 so and 66 packed.
constexpr int64_t kRowsWorthStreaming = 8;
constexpr int64_t kStreamedDepth = 16;
// On two threads 64^3, of 16,000 cycles, takes 3.0 us instead of 5.5.
constexpr double kCyclesPerThread = 8000;
constexpr double kCyclesPerTask = 300;

// Slices of k make tasks when the result is too small to. Each element of a slice is then one
// addition for a thousand products.
constexpr int64_t kLargestSlicedResult = 1 << 16;
constexpr int64_t kMostPartialSums = 1 << 18;
constexpr int64_t kLeastSliceDepth = 1024;
constexpr int64_t kMostSlices = 64;

// The largest size up to about `limit`, and a multiple of `unit`, that cuts `total` evenly.
int64_t even_block(int64_t total, int64_t limit, int64_t unit) {
  total = std::max<int64_t>(total, 1);
  return round_up(ceil_div(total, ceil_div(total, std::max(limit / unit, int64_t{1}) * unit)),
                  unit);
}

// Drops trivial axes and puts those with the smallest strides innermost.
void order_axes(Axes& axes, Stride stride) {
  std::erase_if(axes, [](const Axis& axis) { return axis.extent == 1; });
  std::ranges::sort(axes, std::greater(), [&](const Axis& axis) { return std::abs(axis.*stride); });
}

ContractionSpec normalised(ContractionSpec spec) {
  // A batch axis that one operand lacks belongs to the other's matrix.
  for (const Axis& axis : std::exchange(spec.batch, {})) {
    (axis.rhs_stride == 0 ? spec.m : axis.lhs_stride == 0 ? spec.n : spec.batch).push_back(axis);
  }
  for (Axes* axes : {&spec.batch, &spec.m, &spec.n}) order_axes(*axes, kResult);
  order_axes(spec.k, kLhs);
  return spec;
}

ContractionSpec transposed(ContractionSpec spec) {
  std::swap(spec.m, spec.n);
  for (Axes* axes : {&spec.batch, &spec.m, &spec.n, &spec.k}) {
    for (Axis& axis : *axes) std::swap(axis.lhs_stride, axis.rhs_stride);
  }
  return spec;
}

Layout dense_layout(const Plan& plan) {
  const auto offsets = [](int64_t extent, int64_t stride) {
    return Offsets({{.extent = extent, .result_stride = stride}}, kResult);
  };
  return {plan.result.dtype, offsets(plan.batch, plan.m * plan.n), offsets(plan.m, plan.n),
          offsets(plan.n, 1)};
}

void choose_slices(Plan& plan) {
  const int64_t size = plan.batch * plan.m * plan.n;
  plan.slice_depth = plan.k;
  if (plan.subtracts || size > kLargestSlicedResult || plan.k < 2 * kLeastSliceDepth) return;
  plan.slices = std::bit_floor<uint64_t>(
      std::min({plan.k / kLeastSliceDepth, kMostPartialSums / size, kMostSlices}));
  plan.slice_depth = ceil_div(plan.k, plan.slices);
  plan.partial = dense_layout(plan);
}

// Reads the rhs in place if it lies in panels, and either they stay in cache or are hardly reused.
void choose_rhs_blocks(Plan& plan) {
  const int64_t bytes = byte_width(plan.result.dtype);
  const Offsets& columns = plan.rhs.columns;
  const int64_t row_bytes = std::abs(plan.rhs.rows.step()) * bytes;
  const bool is_panelled = columns.rank() == 2 && columns.run() == plan.panel_width;
  const bool is_readable = plan.rhs.dtype == plan.result.dtype && plan.rhs.rows.rank() == 1 &&
                           columns.step() == 1 && (columns.rank() == 1 || is_panelled);
  // A narrow rhs leaves room to read longer runs of the lhs: 24 x 16384 x 768, transposed, runs at
  // 60 in two passes and 71 in one.
  const int64_t room = rhs_block_bytes() / 2 / (round_up(plan.n, plan.lanes) * bytes);
  const int64_t deepest =
      plan.lhs.columns.step() == 1 ? std::clamp(room, kBlockDepth, kLongestBlock) : kBlockDepth;
  plan.block_depth = even_block(plan.slice_depth, deepest, 1);
  const bool is_compact = plan.block_depth * row_bytes <= rhs_block_bytes();
  const int64_t most_rows = row_bytes <= kFarBytes ? plan.m
                            : is_compact           ? kRowsWorthPacking
                                                   : kRowsWorthStreaming;
  if (is_readable && plan.m <= most_rows) {
    plan.unpacked_columns = plan.n % plan.lanes == 0 ? plan.n : plan.n - plan.n % plan.panel_width;
    plan.unpacked_panel_stride = is_panelled ? columns[plan.panel_width] : plan.panel_width;
    if (!is_compact) plan.block_depth = even_block(plan.slice_depth, kStreamedDepth, 1);
  }
  const int64_t widest = std::min(rhs_block_bytes() / (plan.block_depth * bytes), kLongestBlock);
  plan.block_columns = even_block(plan.n, widest, plan.panel_width);
}

// Packs the lhs if it must be widened, or if steps along k are so long that they thrash the cache.
void choose_lhs_blocks(Plan& plan) {
  const int64_t bytes = byte_width(plan.result.dtype);
  const bool is_transposed = plan.lhs.rows.step() == 1 && plan.lhs.rows.run() >= plan.lanes &&
                             plan.lhs.columns.step() != 1;
  const bool is_far = std::abs(plan.lhs.columns.step()) * bytes >= kFarBytes;
  if (plan.lhs.dtype != plan.result.dtype) {
    plan.lhs_packing = is_transposed ? LhsPacking::kTransposed : LhsPacking::kRowMajor;
  } else if (is_transposed && is_far) {
    plan.lhs_packing = LhsPacking::kTransposed;
  }
  const int64_t tallest =
      plan.lhs_packing == LhsPacking::kNone
          ? kLongestBlock
          : std::min(kLhsBlockBytes / (plan.block_depth * bytes), kLongestBlock);
  plan.block_rows = even_block(plan.m, tallest, plan.tile_rows);
}

// The share of vectors along `offsets` whose lanes are adjacent in memory.
double adjacent_share(const Offsets& offsets, int64_t lanes) {
  if (offsets.step() != 1) return 0;
  if (offsets.run() % lanes == 0) return 1;
  const int64_t whole =
      offsets.rank() == 1 ? offsets.run() / lanes * lanes : offsets.run() - lanes + 1;
  return std::max<double>(whole, 0) / offsets.run();
}

// Cycles for each element packed, in vectors along `along`.
double packing_cycles(const Offsets& along, const Offsets& across, int64_t lanes) {
  const double copied = adjacent_share(along, lanes);
  const double transposed = (1 - copied) * adjacent_share(across, lanes);
  return 0.3 * copied + 0.6 * transposed + 1.5 * (1 - copied - transposed);
}

// Estimated cycles for a piece of one matrix and one slice.
double piece_cycles(const Plan& plan, int64_t rows, int64_t columns) {
  const double depth = plan.slice_depth;
  const double vectors = ceil_div(columns, plan.lanes);
  const double panels = ceil_div(columns, plan.panel_width);
  const double strips = ceil_div(rows, plan.tile_rows);
  const double passes = std::max<int64_t>(ceil_div(plan.slice_depth, plan.block_depth), 1);
  // Each step of a tile is bound by two FMAs a cycle, by two loads a cycle, or by latency.
  const double multiplying =
      depth *
      std::max({rows * vectors / 2, (rows * panels + strips * vectors) / 2, 4 * strips * panels});
  const Layout& result = plan.slices > 1 ? plan.partial : plan.result;
  const double dense =
      adjacent_share(result.columns, std::min(plan.panel_width, round_up(plan.n, plan.lanes)));
  const double storing = passes * rows * columns * (0.2 * dense + 1.5 * (1 - dense));
  const double lhs_cycles = plan.lhs_packing == LhsPacking::kNone ? 0.1
                            : plan.lhs_packing == LhsPacking::kRowMajor
                                ? packing_cycles(plan.lhs.columns, plan.lhs.rows, plan.lanes)
                                : packing_cycles(plan.lhs.rows, plan.lhs.columns, plan.lanes);
  const double rhs_cycles = plan.unpacked_columns != 0
                                ? 0.1
                                : packing_cycles(plan.rhs.columns, plan.rhs.rows, plan.lanes);
  return kCyclesPerTask + multiplying + storing +
         depth * (rows * lhs_cycles + columns * rhs_cycles);
}

// Cutting rows repeats the packing of the rhs, and cutting columns that of the lhs, but small tasks
// keep every thread busy to the end.
Grid choose_grid(const Plan& plan) {
  const int64_t matrices = plan.batch * plan.slices;
  const double whole = piece_cycles(plan, plan.m, plan.n);
  const auto threads = static_cast<int64_t>(
      std::clamp<double>(matrices * whole / kCyclesPerThread, 1, thread_count()));
  if (threads == 1) return {.tasks_per_grain = matrices};
  const int64_t strips = ceil_div(plan.m, plan.tile_rows);
  const int64_t panels = ceil_div(plan.n, plan.panel_width);
  const int64_t most = ceil_div(8 * threads, matrices);
  Grid best;
  double least = std::numeric_limits<double>::infinity();
  for (int64_t rows = 1; rows <= std::min(strips, most); ++rows) {
    for (int64_t columns = 1; columns <= std::min(panels, most / rows); ++columns) {
      const double task =
          piece_cycles(plan, std::min(ceil_div(strips, rows) * plan.tile_rows, plan.m),
                       std::min(ceil_div(panels, columns) * plan.panel_width, plan.n));
      const double cycles = task * (ceil_div(matrices * rows * columns, threads) + 0.1);
      if (cycles >= least) continue;
      least = cycles;
      best = {rows, columns, std::max<int64_t>(kCyclesPerThread / 4 / task, 1)};
    }
  }
  return best;
}

int64_t count_symmetric_bands(const ContractionSpec& spec, const Plan& plan) {
  // Each band packs the rhs again, and each copied element saves one sum of k terms.
  constexpr int64_t kLeastRows = 40;
  constexpr int64_t kLeastTerms = 96;
  constexpr int64_t kMostBands = 16;
  const auto is_shared = [](const Axis& axis) { return axis.lhs_stride == axis.rhs_stride; };
  const auto is_mirrored = [](const Axis& row, const Axis& column) {
    return row.extent == column.extent && row.lhs_stride == column.rhs_stride;
  };
  const bool may_be_symmetric = plan.lhs.dtype == plan.rhs.dtype && !plan.subtracts &&
                                std::ranges::all_of(spec.batch, is_shared) &&
                                std::ranges::all_of(spec.k, is_shared) &&
                                std::ranges::equal(spec.m, spec.n, is_mirrored);
  if (!may_be_symmetric || plan.k < kLeastTerms) return 0;
  return std::min(plan.m / std::max(kLeastRows, plan.panel_width), kMostBands) / 2 * 2;
}

Plan plan_as_given(const ContractionSpec& spec, DType lhs, DType rhs, DType result,
                   bool subtracts) {
  Plan plan{.lhs = {lhs, {spec.batch, kLhs}, {spec.m, kLhs}, {spec.k, kLhs}},
            .rhs = {rhs, {spec.batch, kRhs}, {spec.k, kRhs}, {spec.n, kRhs}},
            .result = {result, {spec.batch, kResult}, {spec.m, kResult}, {spec.n, kResult}},
            .batch = total_extent(spec.batch),
            .m = total_extent(spec.m),
            .n = total_extent(spec.n),
            .k = total_extent(spec.k),
            .subtracts = subtracts};
  plan.products = choose_products(lhs, rhs, result, std::min(plan.m, plan.n));
  plan.lanes = host_target().vector_bytes / byte_width(result);
  plan.panel_width = std::min(panel_width(result), round_up(plan.n, plan.lanes));
  plan.tile_rows = tile_rows(host_target().isa, plan.panel_width / plan.lanes);
  choose_slices(plan);
  choose_rhs_blocks(plan);
  choose_lhs_blocks(plan);
  plan.symmetric_bands = count_symmetric_bands(spec, plan);
  return plan;
}

}  // namespace

Products choose_products(DType lhs, DType rhs, DType result, int64_t shorter_side) {
  // Pairing an element costs about what pairs save on this many of its products.
  constexpr int64_t kUsesWorthPairing = 16;
  if (is_integer(result)) return host_has_integer_dot() ? Products::kFusedPairs : Products::kPairs;
  const bool pays = lhs == DType::kBF16 && rhs == DType::kBF16 && shorter_side >= kUsesWorthPairing;
  return pays && host_has_bf16_dot() ? Products::kFusedPairs : Products::kSingle;
}

Plan make_plan(const ContractionSpec& spec, DType lhs, DType rhs, DType result, bool subtracts) {
  for (const Axes* axes : {&spec.batch, &spec.m, &spec.n}) {
    if (total_extent(*axes) == 0) return {};
  }
  for (const Axes* axes : {&spec.batch, &spec.m, &spec.n}) {
    for (const Axis& axis : *axes) PRONGHORN_CHECK(axis.extent == 1 || axis.result_stride > 0);
  }
  Plan plan = plan_as_given(normalised(spec), lhs, rhs, result, subtracts);
  Plan other = plan_as_given(normalised(transposed(spec)), rhs, lhs, result, subtracts);
  other.swapped = true;
  if (piece_cycles(other, other.m, other.n) < piece_cycles(plan, plan.m, plan.n)) {
    plan = std::move(other);
  }
  plan.grid = choose_grid(plan);
  return plan;
}

}  // namespace pronghorn::runtime::contraction
