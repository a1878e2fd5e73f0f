#include "loops/accumulator.h"

#include <bit>
#include <vector>

namespace pronghorn::loops {

using enum Primitive;

void Accumulator::start_reduction(const Nest::Output& output, Refs initial) {
  combiner_ = output.combiner.get();
  primitive_ = single_primitive(*combiner_);
  state_ = std::move(initial);
  if (across_lanes_ && primitive_) {
    if (const auto identity = right_identity(*primitive_, code_->dtype(state_[0]))) {
      deferred_initial_ = std::exchange(state_, {code_->constant(*identity)});
    }
  }
  for (Ref& value : state_) value = code_->spread(value, lanes_);
}

Refs Accumulator::combine(const Refs& left, const Refs& right) {
  if (primitive_ == kAdd && is_float(code_->dtype(left[0]))) {
    const Instruction term = (*code_)[right[0]];
    if (term.opcode == Opcode::kPrimitive && term.primitive == kMul &&
        !code_->constant_value(left[0])) {
      return {code_->apply(kMulAdd, term.operands[0], term.operands[1], left[0])};
    }
  }
  Refs arguments = left;
  arguments.insert(arguments.end(), right.begin(), right.end());
  return emit_call(*code_, *combiner_, arguments);
}

Ref Accumulator::resized(Ref value, int lanes) {
  const int had = code_->lanes(value);
  if (had == 1) return code_->spread(value, lanes);
  return code_->shuffle(value, kNoRef, lanes, [&](int lane) { return lane < had ? lane : -1; });
}

void Accumulator::accumulate(const Refs& values, int lanes, Ref fresh) {
  Refs terms;
  for (Ref value : values) terms.push_back(resized(value, lanes_));
  const Refs next = combine(state_, terms);
  for (size_t i = 0; i < state_.size(); ++i) {
    Ref value = code_->spread(next[i], lanes_);
    if (lanes < lanes_) {
      value = code_->shuffle(value, state_[i], lanes_,
                             [&](int lane) { return lane < lanes ? lane : lanes_ + lane; });
    }
    state_[i] = fresh == kNoRef ? value : code_->apply(kSelect, fresh, value, state_[i]);
  }
}

Refs Accumulator::finish_reduction() {
  if (!across_lanes_) return state_;
  const auto part = [&](int first, int count) {
    Refs parts;
    for (Ref value : state_) {
      parts.push_back(code_->shuffle(value, kNoRef, count, [&](int lane) { return first + lane; }));
    }
    return parts;
  };
  std::vector<Refs> odd_lanes;
  for (int lanes = lanes_; lanes > 1; lanes /= 2) {
    if (lanes % 2 != 0) odd_lanes.push_back(part(lanes - 1, 1));
    const Refs low = part(0, lanes / 2);
    state_ = combine(low, part(lanes / 2, lanes / 2));
    for (Ref& value : state_) value = code_->spread(value, lanes / 2);
  }
  for (const Refs& lane : odd_lanes) state_ = combine(state_, lane);
  return deferred_initial_.empty() ? state_ : combine(deferred_initial_, state_);
}

void Accumulator::start_running(Primitive op, DType dtype) {
  primitive_ = op;
  state_ = {code_->constant(*right_identity(op, dtype), lanes_)};
}

Ref Accumulator::run(Ref value, int lanes) {
  const Primitive op = *primitive_;
  if (!across_lanes_) return state_[0] = code_->apply(op, state_[0], value);
  const Ref identity = code_->constant(*right_identity(op, code_->dtype(value)), lanes);
  Ref prefix = code_->spread(value, lanes);
  for (int shift = 1; shift < lanes; shift *= 2) {
    const Ref earlier = code_->shuffle(prefix, identity, lanes, [&](int lane) {
      return lane >= shift ? lane - shift : lanes + lane;
    });
    prefix = code_->apply(op, earlier, prefix);
  }
  const Ref result = code_->apply(op, resized(state_[0], lanes), prefix);
  const Ref total = code_->shuffle(prefix, kNoRef, lanes_, [&](int) { return lanes - 1; });
  state_[0] = code_->apply(op, state_[0], total);
  return result;
}

// LLVM takes a vector apart to carry it around a loop, unless its length is a power of two.
int Accumulator::saved_lanes() const {
  return static_cast<int>(std::bit_ceil(static_cast<unsigned>(lanes_)));
}

void Accumulator::save() {
  for (size_t i = 0; i < state_.size(); ++i) {
    if (i == slots_.size()) {
      slots_.push_back(code_->stack(int64_t{saved_lanes()} * byte_width(code_->dtype(state_[i]))));
    }
    code_->store({slots_[i]}, resized(state_[i], saved_lanes()));
  }
}

void Accumulator::restore() {
  for (size_t i = 0; i < state_.size(); ++i) {
    state_[i] = resized(code_->reload({slots_[i]}, code_->dtype(state_[i]), saved_lanes()), lanes_);
  }
}

}  // namespace pronghorn::loops
