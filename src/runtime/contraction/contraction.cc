#include "runtime/contraction/contraction.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "runtime/allocator.h"
#include "runtime/attention.h"
#include "runtime/contraction/kernels.h"
#include "runtime/contraction/plan.h"
#include "runtime/dispatch.h"
#include "runtime/routine.h"
#include "runtime/scratch.h"
#include "runtime/thread_pool.h"

namespace pronghorn::runtime {
namespace contraction {
namespace {

struct Range {
  int64_t begin;
  int64_t end;
};

// Part `index` of `parts` nearly equal parts of [0, total), cut on multiples of `unit`.
Range part_of(int64_t total, int64_t unit, int64_t parts, int64_t index) {
  if (parts == 1) return {0, total};
  const int64_t units = ceil_div(total, unit);
  return {units * index / parts * unit, std::min(units * (index + 1) / parts * unit, total)};
}

// Computes pieces of the result on one thread, a cache-sized block at a time.
template <typename T>
class Worker {
 public:
  Worker(const Plan& plan, const std::byte* lhs, const std::byte* rhs)
      : plan_(plan),
        lhs_(lhs),
        rhs_(rhs),
        table_size_(round_up(std::max({plan.block_rows, plan.block_columns, plan.block_depth}), 8)),
        packed_lhs_size_(plan.lhs_packing == LhsPacking::kNone
                             ? 0
                             : round_up(plan.block_rows, plan.lanes) *
                                   padded(spaced(plan.block_depth))),
        scratch_(kTables * table_size_ * sizeof(int64_t) +
                 (packed_lhs_size_ + plan.block_columns * spaced(plan.block_depth)) * sizeof(T)) {}

  void compute(int64_t batch, Range rows, Range columns, Range depths, const Layout& layout,
               T* result) {
    result += layout.batch[batch];
    for (int64_t row = rows.begin; row < rows.end; row += plan_.block_rows) {
      const int64_t height = std::min(plan_.block_rows, rows.end - row);
      const OffsetSpan result_rows = layout.rows.range(row, height, table(kResultRows));
      const OffsetSpan lhs_rows = plan_.lhs.rows.range(row, height, table(kLhsRows));
      // An empty sum takes one pass too, which writes the zeros.
      for (int64_t k = depths.begin; k == depths.begin || k < depths.end; k += plan_.block_depth) {
        if (row != rows.begin || k != depths.begin) look_up();
        const int64_t depth = std::min(plan_.block_depth, depths.end - k);
        const Update update = plan_.subtracts     ? Update::kSubtract
                              : k == depths.begin ? Update::kReplace
                                                  : Update::kAdd;
        const Matrix<const T> lhs = lhs_block(batch, lhs_rows, k, depth);
        const OffsetSpan rhs_rows = plan_.rhs.rows.range(k, depth, table(kRhsRows));
        for (int64_t column = columns.begin, width = 0; column < columns.end; column += width) {
          const int64_t limit = column < plan_.unpacked_columns ? plan_.unpacked_columns : plan_.n;
          width = std::min({plan_.block_columns, columns.end - column, limit - column});
          multiply_(
              lhs, rhs_block(batch, rhs_rows, column, width),
              {result, result_rows, layout.columns.range(column, width, table(kResultColumns))},
              update, plan_.products);
        }
      }
    }
  }

 private:
  enum Table : uint8_t {
    // clang-format off
    kLhsRows, kLhsColumns, kPackedRows, kPackedColumns, kRhsRows, kRhsColumns, kResultRows,
    kResultColumns, kTables
    // clang-format on
  };

  int64_t* table(Table which) const { return scratch_.as<int64_t>() + which * table_size_; }
  T* packed_lhs() const { return reinterpret_cast<T*>(table(kTables)); }
  T* packed_rhs() const { return packed_lhs() + packed_lhs_size_; }
  // Panels of a power-of-two size would all start in one cache set.
  static int64_t spaced(int64_t depth) { return depth + 2; }
  int64_t padded(int64_t count) const { return round_up(count, plan_.lanes); }

  // Each of `count` runs, `stride` apart, has `depth` steps of `width` elements. Returns the steps
  // that are left once they are paired.
  int64_t pair(T* runs, int64_t count, int64_t stride, int64_t depth, int64_t width) const {
    if (plan_.products == Products::kSingle) return depth;
    const int64_t half = ceil_div(depth, 2);
    for (int64_t i = 0; i < count; ++i) pair_(runs + i * stride, half * width, depth * width);
    return half;
  }

  static const void* matrix(const std::byte* data, const Layout& layout, int64_t batch) {
    return data + layout.batch[batch] * byte_width(layout.dtype);
  }

  Matrix<const T> lhs_block(int64_t batch, OffsetSpan rows, int64_t k, int64_t depth) {
    const void* data = matrix(lhs_, plan_.lhs, batch);
    const OffsetSpan columns = plan_.lhs.columns.range(k, depth, table(kLhsColumns));
    if (plan_.lhs_packing == LhsPacking::kNone) return {static_cast<const T*>(data), rows, columns};

    const std::span packed_rows(table(kPackedRows), rows.size());
    const std::span packed_columns(table(kPackedColumns), depth);
    const int64_t lanes = plan_.lanes;
    if (plan_.lhs_packing == LhsPacking::kRowMajor) {
      const int64_t stride = padded(depth);
      pack_(plan_.lhs.dtype, {data, rows, columns}, {packed_lhs(), stride, stride, 0});
      depth = pair(packed_lhs(), std::ssize(rows), stride, depth, 1);
      for (int64_t i = 0; i < std::ssize(rows); ++i) packed_rows[i] = i * stride;
      for (int64_t j = 0; j < depth; ++j) packed_columns[j] = j;
    } else {
      pack_(plan_.lhs.dtype, {data, columns, rows},
            {packed_lhs(), lanes, lanes, lanes * spaced(depth)});
      for (int64_t i = 0; i < std::ssize(rows); ++i) {
        packed_rows[i] = (i & -lanes) * spaced(depth) + (i & (lanes - 1));
      }
      depth = pair(packed_lhs(), ceil_div(std::ssize(rows), lanes), lanes * spaced(depth), depth,
                   lanes);
      for (int64_t j = 0; j < depth; ++j) packed_columns[j] = j * lanes;
    }
    return {packed_lhs(), packed_rows, packed_columns.first(depth)};
  }

  Panels<const T> rhs_block(int64_t batch, OffsetSpan rows, int64_t column, int64_t count) {
    const void* data = matrix(rhs_, plan_.rhs, batch);
    const int64_t width = plan_.panel_width;
    if (column < plan_.unpacked_columns && !rows.empty()) {
      return {static_cast<const T*>(data) + rows[0] + plan_.rhs.columns[column], width,
              plan_.rhs.rows.step(), plan_.unpacked_panel_stride};
    }
    const int64_t panel_stride = width * spaced(std::ssize(rows));
    pack_(plan_.rhs.dtype, {data, rows, plan_.rhs.columns.range(column, count, table(kRhsColumns))},
          {packed_rhs(), width, width, panel_stride});
    pair(packed_rhs(), ceil_div(count, width), panel_stride, std::ssize(rows), width);
    return {packed_rhs(), width, width, panel_stride};
  }

  const decltype(&Kernels<kIsas[0], T>::multiply) multiply_ =
      for_host([](auto isa) { return &Kernels<isa, T>::multiply; });
  const decltype(&Kernels<kIsas[0], T>::pack) pack_ =
      for_host([](auto isa) { return &Kernels<isa, T>::pack; });
  const decltype(&Kernels<kIsas[0], T>::pair) pair_ =
      for_host([](auto isa) { return &Kernels<isa, T>::pair; });
  const Plan& plan_;
  const std::byte* lhs_;
  const std::byte* rhs_;
  int64_t table_size_;
  int64_t packed_lhs_size_;
  Scratch scratch_;
};

template <typename T>
class Contraction final : public Routine {
 public:
  explicit Contraction(Plan plan) : plan_(std::move(plan)) {}

  void run(Context& /*context*/, void* const* buffers) const override {
    contract(buffers[0], buffers[1], static_cast<T*>(buffers[2]));
  }

  void contract(const void* first, const void* second, T* result) const {
    if (plan_.batch == 0) return;
    const auto* lhs = static_cast<const std::byte*>(plan_.swapped ? second : first);
    const auto* rhs = static_cast<const std::byte*>(plan_.swapped ? first : second);
    if (plan_.slices == 1) return multiply(lhs, rhs, plan_.result, result);
    const Allocation partials(plan_.slices * size() * sizeof(T));
    multiply(lhs, rhs, plan_.partial, partials.as<T>());
    add_slices(partials.as<T>(), result);
  }

 private:
  int64_t size() const { return plan_.batch * plan_.m * plan_.n; }

  void multiply(const std::byte* lhs, const std::byte* rhs, const Layout& layout, T* result) const {
    if (lhs == rhs && plan_.symmetric_bands > 0) return multiply_symmetric(lhs, layout, result);
    const Grid grid = available_threads() > 1 ? plan_.grid : Grid();
    const int64_t pieces = grid.rows * grid.columns;
    const int64_t tasks = plan_.slices * plan_.batch * pieces;
    parallel_for(tasks, grid.tasks_per_grain, [&](int64_t begin, int64_t end, int /*worker*/) {
      Worker<T> worker(plan_, lhs, rhs);
      for (int64_t task = begin; task < end; ++task) {
        const int64_t piece = task % pieces;
        const int64_t batch = task / pieces % plan_.batch;
        const int64_t slice = task / pieces / plan_.batch;
        worker.compute(batch, part_of(plan_.m, plan_.tile_rows, grid.rows, piece / grid.columns),
                       part_of(plan_.n, plan_.panel_width, grid.columns, piece % grid.columns),
                       part_of(plan_.k, 1, plan_.slices, slice), layout, result + slice * size());
      }
    });
  }

  // Gives the same bits as the whole product would. A task is a long band and a short one.
  void multiply_symmetric(const std::byte* operand, const Layout& layout, T* result) const {
    const int64_t bands = plan_.symmetric_bands;
    parallel_for(plan_.slices * plan_.batch * bands / 2, 1,
                 [&](int64_t begin, int64_t end, int /*worker*/) {
                   Worker<T> worker(plan_, operand, operand);
                   for (int64_t task = begin; task < end; ++task) {
                     const int64_t pair = task % (bands / 2);
                     const int64_t batch = task / (bands / 2) % plan_.batch;
                     const int64_t slice = task / (bands / 2) / plan_.batch;
                     for (const int64_t band : {pair, bands - 1 - pair}) {
                       const Range rows = part_of(plan_.m, plan_.panel_width, bands, band);
                       worker.compute(batch, rows, {rows.begin, plan_.n},
                                      part_of(plan_.k, 1, plan_.slices, slice), layout,
                                      result + slice * size());
                       mirror(rows, layout, result + slice * size() + layout.batch[batch]);
                     }
                   }
                 });
  }

  // Copies what lies to the right of a band's square to below it.
  void mirror(Range band, const Layout& layout, T* matrix) const {
    const int64_t count = band.end - band.begin;
    std::vector<int64_t> space(2 * count);
    const OffsetSpan rows = layout.rows.range(band.begin, count, space.data());
    const OffsetSpan columns = layout.columns.range(band.begin, count, space.data() + count);
    for (int64_t j = band.end; j < plan_.n; ++j) {
      const T* from = matrix + layout.columns[j];
      T* to = matrix + layout.rows[j];
      for (int64_t i = 0; i < count; ++i) to[columns[i]] = from[rows[i]];
    }
  }

  void add_slices(T* partials, T* result) const {
    constexpr int64_t kAdditionsPerThread = 1 << 14;
    const int64_t n = plan_.n;
    const int64_t grain = kAdditionsPerThread / (n * plan_.slices);
    parallel_for(plan_.batch * plan_.m, grain, [&](int64_t begin, int64_t end, int /*worker*/) {
      for (int64_t slice = 1; slice < plan_.slices; ++slice) {
        const T* addends = partials + slice * size();
        for (int64_t i = begin * n; i < end * n; ++i) partials[i] += addends[i];
      }
      const Scratch scratch(n * sizeof(int64_t));
      const OffsetSpan columns = plan_.result.columns.range(0, n, scratch.as<int64_t>());
      for (int64_t row = begin; row < end; ++row) {
        T* out = result + plan_.result.batch[row / plan_.m] + plan_.result.rows[row % plan_.m];
        for (int64_t j = 0; j < n; ++j) out[columns[j]] = partials[row * n + j];
      }
    });
  }

  Plan plan_;
};

}  // namespace
}  // namespace contraction

bool can_contract(DType operand, DType result) {
  using enum DType;
  const bool is_byte = operand == kS8 || operand == kU8;
  if (result == kS32 || result == kU32) return is_byte || operand == kS16;
  if (result == kF32) return is_byte || operand == kBF16 || operand == kF16 || operand == kF32;
  return result == kF64 && operand == kF64;
}

bool contracts_pairs(DType lhs, DType rhs, DType result, int64_t shorter_side) {
  return contraction::choose_products(lhs, rhs, result, shorter_side) !=
         contraction::Products::kSingle;
}

int64_t panel_width(DType dtype) {
  const Target& target = host_target();
  return contraction::max_tile_vectors(target.isa) * target.vector_bytes / byte_width(dtype);
}

int64_t panel_height() {
  const Isa isa = host_target().isa;
  return contraction::tile_rows(isa, contraction::max_tile_vectors(isa));
}

template <typename T>
void subtract_contraction(const ContractionSpec& spec, const T* lhs, const T* rhs, T* result) {
  constexpr DType kType = std::is_same_v<T, float> ? DType::kF32 : DType::kF64;
  const contraction::Contraction<T> routine(
      contraction::make_plan(spec, kType, kType, kType, true));
  routine.contract(lhs, rhs, result);
}

template void subtract_contraction(const ContractionSpec&, const float*, const float*, float*);
template void subtract_contraction(const ContractionSpec&, const double*, const double*, double*);

std::unique_ptr<Routine> make_routine(const ContractionSpec& spec, RoutineTypes types) {
  using enum DType;
  const DType result = types.results[0].dtype;
  for (const ArrayType& operand : types.operands)
    PRONGHORN_CHECK(can_contract(operand.dtype, result));
  contraction::Plan plan =
      contraction::make_plan(spec, types.operands[0].dtype, types.operands[1].dtype, result);
  if (result == kF64) return std::make_unique<contraction::Contraction<double>>(std::move(plan));
  if (result == kF32) return std::make_unique<contraction::Contraction<float>>(std::move(plan));
  return std::make_unique<contraction::Contraction<uint32_t>>(std::move(plan));
}

}  // namespace pronghorn::runtime
