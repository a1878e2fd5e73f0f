#include "loops/vectorize.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "base/error.h"
#include "loops/accumulator.h"
#include "loops/addressing.h"
#include "loops/scalar_function.h"

namespace pronghorn::loops {
namespace {

using enum Primitive;
using Expression = Nest::Expression;
using Loop = Strategy::Loop;
using Output = Nest::Output;

class Vectorizer {
 public:
  Vectorizer(CodeBuilder& code, const Nest& nest, const Strategy& strategy,
             std::span<const Pointer> bases)
      : code_(code),
        nest_(nest),
        loops_(strategy.loops),
        algebra_(nest.algebra),
        memory_(code, algebra_, nest.arrays, bases),
        refs_(nest.expressions.size()) {
    for (Atom atom = 0; atom < algebra_.size(); ++atom) positions_.push_back(Index::of(atom));
    first_reduced_ =
        std::ranges::find_if(
            loops_,
            [&](const Loop& loop) { return is_reduced(loop) && loop.kind != Loop::Kind::kBands; }) -
        loops_.begin();
  }

  void emit() {
    emit_level(0);
    memory_.flush();
  }

 private:
  struct Range {
    Ref begin, end;
  };

  const Nest::Axis& axis(const Loop& loop) const { return nest_.axes[loop.axis]; }
  bool is_reduced(const Loop& loop) const { return axis(loop).role == Nest::Role::kReduced; }

  Index here(const Index& index) {
    return algebra_.substitute(index, [&](Atom variable) { return positions_[variable]; });
  }

  void emit_level(size_t level) {
    if (level == first_reduced_) start_accumulators();
    if (level == loops_.size()) {
      emit_point();
    } else if (loops_[level].kind == Loop::Kind::kBands) {
      emit_bands(level);
    } else {
      emit_loop(level);
    }
    if (level == first_reduced_) finish_accumulators();
  }

  void emit_bands(size_t level) {
    const Loop& loop = loops_[level];
    const Ref extent = code_.integer(axis(loop).extent);
    memory_.flush();
    const Ref begin = code_.open(Opcode::kFor, code_.integer(0), extent, loop.step);
    band_ = {begin, code_.apply(kMin, code_.apply(kAdd, begin, code_.integer(loop.step)), extent)};
    emit_level(level + 1);
    memory_.flush();
    code_.close();
  }

  void emit_loop(size_t level) {
    const Loop& loop = loops_[level];
    const bool within = loop.kind == Loop::Kind::kWithinTile;
    const Index origin = within ? positions_[axis(loop).variable] : Index();
    const int64_t extent = within ? loop.step : axis(loop).extent;
    const int64_t step = within ? 1 : loop.step;
    const int64_t whole = extent / step * step;
    const int64_t tail = extent - whole;

    if (loop.unrolled) {
      for (int64_t start = 0; start < whole; start += step) {
        if (within) tile_row_ = {axis(loop).variable, static_cast<int>(start)};
        emit_step(level, origin + start, step);
      }
      if (tail > 0 && loop.overlaps) {
        emit_step(level, extent - step, step, code_.integer(step - tail));
      }
    } else {
      emit_counted(level, origin, loop.overlaps ? extent : whole, step);
    }
    if (tail > 0 && !loop.overlaps) {
      if (loop.is_ranged) {
        code_.open(Opcode::kIf, code_.apply(kEq, code_.range_end(), code_.integer(whole)));
      }
      emit_step(level, whole, tail);
      if (loop.is_ranged) code_.close();
    }
    positions_[axis(loop).variable] = origin;
  }

  void emit_counted(size_t level, const Index& origin, int64_t extent, int64_t step) {
    const Loop& loop = loops_[level];
    if (extent == step && !loop.is_ranged) return emit_step(level, origin, step);
    Range range{code_.integer(0), code_.integer(extent)};
    if (loop.is_ranged) range = {code_.range_begin(), code_.range_end()};
    if (band_ && is_reduced(loop)) range = *band_;
    const auto [begin, end] = range;
    memory_.flush();
    for (Accumulator& accumulator : accumulators_) accumulator.save();
    const Ref counter = code_.open(Opcode::kFor, begin, end, step);
    for (Accumulator& accumulator : accumulators_) accumulator.restore();
    if (loop.overlaps) {
      const Ref start = code_.apply(kMin, counter, code_.apply(kSub, end, code_.integer(step)));
      const Atom variable = algebra_.variable(extent - step + 1);
      memory_.bind(variable, start);
      emit_step(level, Index::of(variable), step, code_.apply(kSub, counter, start));
    } else {
      const Atom variable = algebra_.variable(extent / step);
      memory_.bind(variable, counter, step);
      emit_step(level, origin + Index::of(variable, step), step);
    }
    memory_.flush();
    for (Accumulator& accumulator : accumulators_) accumulator.save();
    code_.close();
    for (Accumulator& accumulator : accumulators_) accumulator.restore();
  }

  // One trip of a loop, whose first `repeated` points an earlier trip has already covered.
  void emit_step(size_t level, const Index& start, int64_t points, Ref repeated = kNoRef) {
    const Loop& loop = loops_[level];
    Index& position = positions_[axis(loop).variable] = start;
    if (loop.kind != Loop::Kind::kVector) return emit_level(level + 1);
    const int lanes = static_cast<int>(points);
    position.add(memory_.set_lanes(lanes));
    if (repeated != kNoRef && is_reduced(loop)) {
      fresh_ = code_.apply(kLe, code_.cast(kConvert, repeated, DType::kS32),
                           code_.lane_numbers(DType::kS32, lanes));
    }
    emit_level(level + 1);
    fresh_ = kNoRef;
    memory_.flush();
    memory_.set_lanes(1);
  }

  void start_accumulators() {
    const bool across_lanes =
        first_reduced_ < loops_.size() && loops_.back().kind == Loop::Kind::kVector;
    const Accumulator blank(
        code_, across_lanes ? static_cast<int>(loops_.back().step) : memory_.lanes(), across_lanes);
    for (const Expression& e : nest_.expressions) {
      if (e.kind != Expression::Kind::kRunning) continue;
      accumulators_.emplace_back(blank).start_running(e.primitive, e.dtype);
    }
    for (const Output& output : nest_.outputs) {
      if (output.kind != Output::Kind::kReduction) continue;
      Refs initial;
      for (const Nest::Target& target : output.targets) initial.push_back(starting_value(target));
      accumulators_.emplace_back(blank).start_reduction(output, initial);
    }
    next_accumulator_ = 0;
  }

  Ref starting_value(const Nest::Target& target) {
    const Ref initial = invariant(target.initial);
    if (!band_) return initial;
    const Ref so_far = code_.reload(*memory_.contiguous(target.array, here(target.offset)),
                                    code_.dtype(initial), memory_.lanes());
    return code_.apply(kSelect, code_.apply(kEq, band_->begin, code_.integer(0)), initial, so_far);
  }

  void finish_accumulators() {
    size_t next =
        std::ranges::count(nest_.expressions, Expression::Kind::kRunning, &Expression::kind);
    for (const Output& output : nest_.outputs) {
      if (output.kind != Output::Kind::kReduction) continue;
      const Refs results = accumulators_[next++].finish_reduction();
      for (size_t i = 0; i < results.size(); ++i) {
        memory_.store(output.targets[i].array, here(output.targets[i].offset), results[i]);
      }
    }
    accumulators_.clear();
  }

  // An expression that depends on no axis, outside of any point.
  Ref invariant(Nest::Id id) {
    const Expression& e = nest_.expressions[id];
    for (Nest::Id operand : e.operands) invariant(operand);
    return refs_[id] = evaluate(e);
  }

  // Every load of a point comes before its stores, which is what makes working in place safe.
  void emit_point() {
    next_accumulator_ = 0;
    for (size_t id = 0; id < refs_.size(); ++id) refs_[id] = evaluate(nest_.expressions[id]);
    for (const Output& output : nest_.outputs) {
      code_.origin().location = output.location;
      Refs values;
      for (const Nest::Target& target : output.targets) values.push_back(refs_[target.value]);
      if (output.kind == Output::Kind::kReduction) {
        accumulators_[next_accumulator_++].accumulate(values, memory_.lanes(), fresh_);
      } else if (output.kind == Output::Kind::kUpdate) {
        emit_update(output, values);
      } else {
        for (size_t i = 0; i < values.size(); ++i) {
          memory_.store(output.targets[i].array, here(output.targets[i].offset), values[i]);
        }
      }
    }
  }

  Ref evaluate(const Expression& e) {
    code_.origin().location = e.location;
    Refs operands;
    for (Nest::Id operand : e.operands) operands.push_back(refs_[operand]);
    switch (e.kind) {
      case Expression::Kind::kConstant: return code_.constant({e.dtype, e.bits});
      case Expression::Kind::kPrimitive:
        return emit_primitive(code_, e.primitive, e.dtype, operands);
      case Expression::Kind::kPosition: return memory_.value(here(e.index), e.dtype);
      case Expression::Kind::kStart:
        return bind_start(e.index.terms[0].atom, operands[0], e.bits != 0);
      case Expression::Kind::kRunning:
        return accumulators_[next_accumulator_++].run(operands[0], memory_.lanes());
      case Expression::Kind::kLoad: {
        const bool in_tile =
            tile_row_ && e.index.factor(tile_row_->first) == 1 && is_affine(e.index);
        return memory_.load(e.array, here(e.index),
                            in_tile ? std::optional(tile_row_->second) : std::nullopt);
      }
    }
    PRONGHORN_UNREACHABLE();
  }

  bool is_affine(const Index& index) const {
    return std::ranges::all_of(index.terms, [&](const Index::Term& term) {
      return std::ranges::count(nest_.axes, term.atom, &Nest::Axis::variable) != 0;
    });
  }

  Ref bind_start(Atom variable, Ref start, bool is_valid) {
    const int64_t limit = algebra_[variable].greatest;
    const Kind kind = info(code_.dtype(start)).kind;
    const int bits = std::max(bit_width(code_.dtype(start)), limit > INT32_MAX ? 64 : 32);
    const DType wide = dtype_of(kind, bits);
    start = code_.cast(kConvert, start, wide);
    if (!is_valid)
      start = code_.apply(kMin, code_.apply(kMax, start, code_.integer(0, wide)),
                          code_.integer(limit, wide));
    memory_.bind(variable, code_.cast(kBitcast, start, dtype_of(kSigned, bits)));
    return start;
  }

  // Lanes that may meet in one element take turns.
  void emit_update(const Output& output, Refs values) {
    Ref guard = output.guard == Nest::kNone ? kNoRef : refs_[output.guard];
    const auto primitive = output.combiner ? single_primitive(*output.combiner) : std::nullopt;
    if (guard != kNoRef && code_.lanes(guard) > 1 && primitive) {
      // An update that is dropped may as well combine with the identity, which needs no branch.
      if (const auto identity = right_identity(*primitive, code_.dtype(values[0]))) {
        values[0] = code_.apply(kSelect, std::exchange(guard, kNoRef), values[0],
                                code_.constant(*identity));
      }
    }
    absl::InlinedVector<Index, 1> offsets;
    absl::InlinedVector<Pointer, 1> pointers;
    for (const Nest::Target& target : output.targets) {
      offsets.push_back(here(target.offset));
      if (const auto at = memory_.contiguous(target.array, offsets.back())) pointers.push_back(*at);
    }
    if (pointers.size() == values.size()) {
      return update(output, pointers, values, guard, memory_.lanes());
    }
    for (int lane = 0; lane < memory_.lanes(); ++lane) {
      Refs scalars;
      pointers.clear();
      for (size_t i = 0; i < values.size(); ++i) {
        scalars.push_back(code_.extract(values[i], lane));
        pointers.push_back(memory_.lane_pointer(output.targets[i].array, offsets[i], lane));
      }
      update(output, pointers, scalars, guard == kNoRef ? kNoRef : code_.extract(guard, lane), 1);
    }
  }

  void update(const Output& output, std::span<const Pointer> pointers, Refs values, Ref guard,
              int lanes) {
    Refs old;
    for (size_t i = 0; i < values.size(); ++i) {
      old.push_back(code_.reload(pointers[i], code_.dtype(values[i]), lanes));
    }
    if (output.combiner) {
      values.insert(values.begin(), old.begin(), old.end());
      values = emit_call(code_, *output.combiner, values);
    }
    // A scalar guard is a branch, which keeps it out of the chain from one update to the next.
    const bool branches = guard != kNoRef && code_.lanes(guard) == 1;
    if (branches) code_.open(Opcode::kIf, guard);
    for (size_t i = 0; i < values.size(); ++i) {
      if (guard != kNoRef && !branches) values[i] = code_.apply(kSelect, guard, values[i], old[i]);
      code_.store(pointers[i], code_.spread(values[i], lanes));
    }
    if (branches) code_.close();
  }

  CodeBuilder& code_;
  const Nest& nest_;
  const std::vector<Loop>& loops_;
  IndexAlgebra algebra_;
  Addressing memory_;
  size_t first_reduced_;
  std::vector<Index> positions_;           // by variable of the nest
  std::vector<Ref> refs_;                  // by expression, at the current point
  std::vector<Accumulator> accumulators_;  // of running values, then of reductions
  size_t next_accumulator_ = 0;
  Ref fresh_ = kNoRef;
  std::optional<Range> band_;
  std::optional<std::pair<Atom, int>> tile_row_;
};

}  // namespace

void vectorize(CodeBuilder& code, const Nest& nest, const Strategy& strategy,
               std::span<const Pointer> bases) {
  Vectorizer(code, nest, strategy, bases).emit();
}

}  // namespace pronghorn::loops
