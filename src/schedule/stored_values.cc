#include "schedule/stored_values.h"

#include <algorithm>

#include "base/hash_map.h"
#include "schedule/margins.h"

namespace pronghorn::schedule {
namespace {

using namespace graph;

// Coordinates, colours and quaternions: too few terms for a loop to be worth its accumulators.
constexpr int64_t kMaxShortReduction = 4;
// LLVM's time grows faster than a block's length, and this also bounds recursion.
constexpr int64_t kMaxInlinedCost = 600;
// Repeating this many instructions costs less than a trip through memory.
constexpr int64_t kMaxRepeatedCost = 5;
// Below this, a trip through memory is as quick as an instruction and quicker to compile.
constexpr int64_t kSmallBytes = 4096;
// A further load in this many evaluations takes about a microsecond.
constexpr int64_t kManyEvaluations = 32768;
// A reshape repeats its index in that of each axis of its operand, so a chain grows exponentially.
constexpr int64_t kMaxIndexCopies = 1024;
// In instructions, of a vector whose lanes are loaded one by one; and the shortest row that is not.
constexpr int64_t kGatherCost = 8;
constexpr int64_t kMinGatheredRow = 16;
// Each read of a padded array tests its own bounds; a stencil in three dimensions has six.
constexpr size_t kMaxShiftedReads = 6;
// Following a value to more readers than this would make the search quadratic.
constexpr size_t kMaxPlaces = 8;
// A longer formula is not unrolled into register tiles, so it is stored before a transpose.
constexpr int64_t kMaxTransposedCost = 12;

int64_t reduced_terms(const Function& function, const Node& node) {
  return product(pick(function.type(node.operands[0]).shape, node.as<Reduce>().axes));
}

bool is_large_transpose(const Function& function, const Node& node) {
  const ArrayType& source = function.type(node.operands[0]);
  return node.is<View>() && node.type.bytes() >= 8 * kSmallBytes &&
         source.size() == node.type.size() && source.shape.back() >= 16 &&
         node.type.shape.back() >= 16 && node.as<View>().map.axes.back() != source.rank() - 1;
}

// Why the result of an op that is no formula is in memory.
std::string_view why_made_in_memory(const Node& op) {
  if (op.is<Reduce>()) return "a reduction must finish before its result is read";
  if (op.is<Dot>() || op.is<Library>()) return "a matmul, sort, FFT or custom call writes it whole";
  if (op.is<Scatter>()) return "it is updated in place";
  if (op.is<Cumulative>()) return "each element depends on the one before";
  if (op.is<Concatenate>() || op.is<Pad>()) return "it is put together from pieces";
  if (const auto* barrier = op.get_if<Barrier>()) {
    return barrier->copies ? "it is copied into the layout that its reader wants"
                           : "an optimization barrier asks for it";
  }
  if (op.is<Tiled>()) return "its readers cannot share the tiles that make it";
  return "it comes out of a loop, a branch or a call";
}

std::string_view why_read_from_memory(const Node& reader) {
  if (reader.is<Dot>()) return "a matmul or convolution reads it from memory";
  if (reader.is<Library>()) return "a sort, FFT or custom call reads it from memory";
  if (reader.is<Tiled>()) return "its readers run in tiles that it cannot share";
  return "it goes into a loop, a branch or a call";
}

class Chooser {
 public:
  Chooser(const Function& function, std::vector<std::string_view>* reasons)
      : function_(function),
        reasons_(reasons),
        uses_(count_uses(function)),
        stored_(function.size()),
        estimates_(function.size()),
        index_copies_(function.size(), 1),
        places_(function.size()) {}

  std::vector<bool> choose() {
    if (reasons_ != nullptr) reasons_->assign(function_.size(), {});
    store_what_is_needed_in_memory();
    for (Value value = 0; value < function_.size(); ++value) {
      estimate(value);
      bound_index(value);
    }
    for (Value value = function_.size(); value-- > 0;) decide(value);
    return std::move(stored_);
  }

 private:
  // Of computing one element from values that will probably be stored.
  struct Estimate {
    int64_t cost = 0;
    int64_t bytes_read = 0;
    int64_t depth = 0;  // the cost if nothing more is stored than must be
  };
  // A spot in some nest's body where a value is wanted, and how many times that spot runs.
  struct Place {
    uint32_t id;
    int64_t evaluations;
    int64_t copies;
    int64_t margin;  // the widest that its nest would take column by column, or -1
  };
  using Places = absl::InlinedVector<Place, 2>;

  bool is_generated(Value value) const {
    const Node& base = function_[strip_index_maps(function_, value)];
    return base.is<ScalarConstant>() || base.is<Iota>();
  }

  bool is_formula(const Node& node) const {
    return node.is<Elementwise>() || node.is<Gather>() ||
           (node.is<Result>() && is_short_reduction(function_, function_[node.operands[0]]));
  }

  void store(Value value, std::string_view reason) {
    if (!stored_[value] && !is_generated(value)) set_stored(value, reason);
  }

  void set_stored(Value value, std::string_view reason) {
    stored_[value] = true;
    if (reasons_ != nullptr) (*reasons_)[value] = reason;
  }

  // Whether it looks like a loop's state that a formula replaces, which could work in place.
  bool has_successor(Value value) const {
    const auto* parameter = function_[value].get_if<Parameter>();
    if (parameter == nullptr || parameter->index >= std::ssize(function_.results)) return false;
    const Node& next = function_[function_.results[parameter->index]];
    return next.is<Elementwise>() && next.type == function_.type(value);
  }

  void store_what_is_needed_in_memory() {
    for (Value result : function_.results) {
      store(result, "it is a result of its function or loop body");
    }
    std::vector<bool> overwritten(function_.size());
    for (Value value = 0; value < function_.size(); ++value) {
      const Node& node = function_[value];
      if (!is_tuple(node.op) && !is_formula(node) && !is_index_map(node) &&
          !margins_of(function_, node)) {
        store(value, why_made_in_memory(node.is<Result>() ? function_[node.operands[0]] : node));
      }
      if (node.is<Dot>() || (is_tuple(node.op) && !node.is<Reduce>() && !node.is<Scatter>())) {
        for (Value operand : node.operands) {
          store(strip_index_maps(function_, operand), why_read_from_memory(node));
        }
      }
      for (int64_t i = 0; i < node.result_count; ++i) {
        if (node.is<Reduce>())
          store(node.operands[node.result_count + i], "a reduction starts from it");
        const int64_t operand = overwritten_operand(node, i);
        if (operand < 0) continue;
        store(node.operands[operand], "an update or a loop overwrites it in place");
        overwritten[node.operands[operand]] = true;
      }
      if (node.is<Case>()) {
        for (Value operand : node.operands) overwritten[operand] = true;
      }
    }

    // Copying a small part out early lets the whole be overwritten in place.
    for (Value value = 0; value < function_.size(); ++value) {
      const Node& node = function_[value];
      if (!node.is<Gather>() && !node.is<View>()) continue;
      const ArrayType& whole = function_.type(node.operands[0]);
      const bool is_replaced = node.is<Gather>() && has_successor(node.operands[0]) &&
                               8 * node.type.size() <= whole.size();
      if ((overwritten[node.operands[0]] || is_replaced) && whole.bytes() > 256 &&
          2 * node.type.size() <= whole.size()) {
        store(value, "the array that it is cut from is about to be overwritten");
      }
    }
  }

  bool is_cheap(Value value) const {
    const ArrayType& type = function_.type(value);
    const Estimate& estimate = estimates_[value];
    if (type.bytes() < kSmallBytes) return estimate.cost <= 1 && estimate.bytes_read <= 8;
    return estimate.cost <= kMaxRepeatedCost && estimate.bytes_read <= byte_width(type.dtype);
  }

  // What a reader of `value` pays.
  Estimate as_operand(Value value) const {
    const Node& node = function_[value];
    const Estimate load{0, byte_width(node.type.dtype),
                        stored_[value] ? 0 : estimates_[value].depth};
    const bool shared = is_formula(node) && uses_[value] > 1 && !is_cheap(value);
    return stored_[value] || shared ? load : estimates_[value];
  }

  // Whether a gather's start is data that changes too often for loads of whole vectors.
  bool picks_short_rows(const Node& gather, size_t start) const {
    const Value base = strip_index_maps(function_, gather.operands[start]);
    const bool is_data =
        function_.type(base).size() > 1 && (stored_[base] || estimates_[base].bytes_read > 0);
    return is_data && gather.type.size() < kMinGatheredRow * function_.type(base).size();
  }

  void estimate(Value value) {
    const Node& node = function_[value];
    Estimate& total = estimates_[value];
    if (is_index_map(node)) {
      const Value operand = node.operands[0];
      if (is_large_transpose(function_, node) && as_operand(operand).cost > kMaxTransposedCost)
        store(operand, "it is too costly to compute inside a transpose");
      total = as_operand(operand);
      if (node.type.size() >= 4 * function_.type(operand).size()) total = {0, 0, total.depth};
      total.depth += node.is<View>() ? 0 : 1;
    } else if (margins_of(function_, node)) {
      total.bytes_read = byte_width(node.type.dtype);
      for (Value operand : node.operands) total.depth += as_operand(operand).depth + 1;
    } else if (is_formula(node)) {
      const Node& op = node.is<Result>() ? function_[node.operands[0]] : node;
      const int64_t copies = op.is<Reduce>() ? reduced_terms(function_, op) : 1;
      int64_t own = op.is<Elementwise>() ? info(op.as<Elementwise>().primitive).cost : 1;
      int64_t deepest = 0;
      for (size_t i = 0; i < op.operands.size(); ++i) {
        if (i > 0 && op.operands[i] == op.operands[i - 1]) continue;
        const Estimate operand = as_operand(op.operands[i]);
        if (op.is<Gather>() && i > 0 && (operand.bytes_read > 0 || picks_short_rows(op, i)))
          own += kGatherCost;
        total.cost += operand.cost;
        total.bytes_read += operand.bytes_read;
        // A shared operand is emitted once however many paths lead to it.
        if (uses_[op.operands[i]] > 1) {
          deepest = std::max(deepest, operand.depth);
        } else {
          total.depth += operand.depth;
        }
      }
      // These two can double with each step that shares a view, and only small values matter.
      total = {std::min((total.cost + own) * copies, kMaxInlinedCost),
               std::min(total.bytes_read * copies, kMaxInlinedCost),
               (total.depth + deepest + std::max<int64_t>(own, 1)) * copies};
    }
    if (total.depth > kMaxInlinedCost && node.is<Elementwise>()) total.depth = count_depth(value);
    if (total.depth > kMaxInlinedCost) store(value, "its formula is too long for one kernel");
  }

  // The estimate counts a step once for each path to it. This counts it once, up to the limit.
  int64_t count_depth(Value root) const {
    HashSet<Value> seen;
    int64_t depth = 0;
    for (Values pending = {root}; !pending.empty() && depth <= kMaxInlinedCost;) {
      const Value value = pending.back();
      pending.pop_back();
      if ((stored_[value] && value != root) || !seen.insert(value).second) continue;
      const Node& node = function_[value];
      if (const auto* step = node.get_if<Elementwise>()) {
        depth += std::max<int64_t>(info(step->primitive).cost, 1);
        pending.insert(pending.end(), node.operands.begin(), node.operands.end());
      } else {
        depth += estimates_[value].depth;
      }
    }
    return depth;
  }

  void bound_index(Value value) {
    const Node& node = function_[value];
    int64_t& copies = index_copies_[value];
    for (Value operand : node.operands) {
      if (!stored_[operand]) copies = std::max(copies, index_copies_[operand]);
    }
    if (!node.is<Reshape>()) return;
    const Dims& shape = function_.type(node.operands[0]).shape;
    copies *= std::max<int64_t>(std::ssize(shape) - std::ranges::count(shape, 1), 1);
    if (copies > kMaxIndexCopies && !stored_[value])
      set_stored(value, "it ends a long chain of reshapes");
  }

  bool should_store(Value value) const {
    const Places& places = places_[value];
    if (places.size() > kMaxPlaces) return !is_cheap(value) || estimates_[value].depth > 16;
    int64_t evaluations = 0;
    int64_t copies = 0;
    for (const Place& place : places) {
      evaluations += place.evaluations;
      copies += place.copies;
    }
    const ArrayType& type = function_.type(value);
    const bool repeats_work = evaluations > type.size();
    const bool repeats_code = (copies - 1) * estimates_[value].cost > 48;
    // However small it is, a loop that waits for loads should not take two for it.
    const bool repeats_loads = evaluations >= kManyEvaluations && evaluations >= 16 * type.size() &&
                               type.size() > 1 &&
                               estimates_[value].bytes_read > byte_width(type.dtype);
    return repeats_loads || ((repeats_work || repeats_code) && !is_cheap(value));
  }

  void want(Value value, const Places& places) {
    Places& known = places_[value];
    for (const Place& place : places) {
      if (known.size() > kMaxPlaces) return;
      if (std::ranges::count(known, place.id, &Place::id) == 0) known.push_back(place);
    }
  }

  // The same spots, reading at other indices.
  Places moved(Places places, bool keeps_rows, int64_t copies = 1) {
    for (Place& place : places) {
      place = {next_place_++, place.evaluations * copies, place.copies * copies,
               keeps_rows ? place.margin : -1};
    }
    return places;
  }

  Places own_nest(int64_t points, int64_t margin = -1) {
    return {{next_place_++, points, 1, margin}};
  }

  // A nest that only writes `value` point by point can have edges.
  Places own_rows(Value value) {
    const bool is_pointwise = !function_[value].is<Cumulative>();
    return own_nest(function_.type(value).size(),
                    is_pointwise ? affordable_margin(estimates_[value].depth) : -1);
  }

  // Each read of an inlined concatenation or pad is one of some piece.
  Places pieces_of(const Places& places, Value piece) {
    Places parts = moved(places, false);
    for (Place& part : parts)
      part.evaluations = std::min(part.evaluations, function_.type(piece).size());
    return parts;
  }

  bool is_read_in_rows(Value value, Margins margins) const {
    const Places& places = places_[value];
    return places.size() <= kMaxShiftedReads &&
           std::ranges::all_of(places, [&](const Place& place) {
             return place.margin >= margins.widest() &&
                    place.evaluations <= function_.type(value).size();
           });
  }

  void decide(Value value) {
    const Node& node = function_[value];
    if (is_formula(node) && !stored_[value] && should_store(value)) {
      set_stored(value,
                 "each element is read several times, and costs more to recompute than to load");
    }
    const std::optional<Margins> margins = margins_of(function_, node);
    if (margins && !is_read_in_rows(value, *margins)) store(value, why_made_in_memory(node));
    const Places places = stored_[value] ? own_rows(value) : places_[value];
    if (node.is<Elementwise>() || node.is<Cumulative>()) {
      for (Value operand : node.operands) want(operand, places);
    } else if (is_index_map(node) || node.is<Gather>() || node.is<Barrier>()) {
      want(node.operands[0], moved(places, keeps_rows(function_, node)));
      for (Value start : std::span(node.operands).subspan(1)) want(start, places);
    } else if (is_formula(node)) {
      const Node& reduce = function_[node.operands[0]];
      want(reduce.operands[0], moved(places, false, reduced_terms(function_, reduce)));
      want(reduce.operands[1], moved(places, false));
    } else if (node.is<Scatter>() || (node.is<Reduce>() && !is_short_reduction(function_, node))) {
      const int64_t points =
          function_.type(node.operands[node.is<Scatter>() ? node.result_count : 0]).size();
      const Places nest = own_nest(points);
      for (Value operand : node.operands) want(operand, nest);
    } else if (node.is<Concatenate>() || node.is<Pad>()) {
      for (Value operand : node.operands) {
        want(operand, stored_[value] ? own_rows(operand) : pieces_of(places, operand));
      }
    }
  }

  const Function& function_;
  std::vector<std::string_view>* reasons_;
  std::vector<uint32_t> uses_;
  std::vector<bool> stored_;
  std::vector<Estimate> estimates_;
  std::vector<int64_t> index_copies_;
  std::vector<Places> places_;
  uint32_t next_place_ = 0;
};

}  // namespace

std::vector<bool> choose_stored_values(const Function& function,
                                       std::vector<std::string_view>* reasons) {
  return Chooser(function, reasons).choose();
}

bool is_index_map(const Node& node) {
  return node.is<View>() || node.is<Reshape>() ||
         (node.is<Barrier>() && !node.as<Barrier>().copies);
}

Value strip_index_maps(const Function& function, Value value) {
  while (is_index_map(function[value])) value = function[value].operands[0];
  return value;
}

bool is_short_reduction(const Function& function, const Node& node) {
  return node.is<Reduce>() && single_primitive(*node.as<Reduce>().combiner) &&
         reduced_terms(function, node) <= kMaxShortReduction;
}

int64_t overwritten_operand(const Node& node, int64_t index) {
  if (node.is<Scatter>() || node.is<While>()) return index;
  return node.is<Library>() ? node.as<Library>().aliased_operands[index] : -1;
}

}  // namespace pronghorn::schedule
