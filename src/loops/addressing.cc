#include "loops/addressing.h"

#include <algorithm>
#include <bit>
#include <tuple>

namespace pronghorn::loops {

using enum Primitive;

Index Addressing::set_lanes(int lanes) {
  lanes_ = lanes;
  lane_ = lanes > 1 ? std::optional(algebra_.variable(lanes)) : std::nullopt;
  return lane_ ? Index::of(*lane_) : Index();
}

bool Addressing::varies(Atom atom) const {
  if (algebra_[atom].kind != IndexAlgebra::Kind::kVariable) {
    return varies_by_lane(algebra_[atom].dividend);
  }
  return atom == lane_ || code_.lanes(bindings_.at(atom).ref) > 1;
}

bool Addressing::varies_by_lane(const Index& index) const {
  return std::ranges::any_of(index.terms, [&](Index::Term term) { return varies(term.atom); });
}

Addressing::Split Addressing::split(const Index& offset) const {
  Split parts{offset.constant};
  for (const Index::Term& term : offset.terms) {
    if (term.atom == lane_) {
      parts.step = term.factor;
    } else {
      (varies(term.atom) ? parts.irregular : parts.uniform).terms.push_back(term);
    }
  }
  return parts;
}

// Vectors of indices are narrow if they can be. The margin lets a byte offset fit too.
DType Addressing::dtype_for(const Index& index) const {
  const auto [least, greatest] = algebra_.range(index);
  const bool narrow = varies_by_lane(index) && std::max(-least, greatest) < INT32_MAX / 8;
  return narrow ? DType::kS32 : DType::kS64;
}

Ref Addressing::term_value(Index::Term term, DType dtype) {
  const auto divide = [&](Primitive op, Ref x, int64_t divisor) {
    const DType type = code_.dtype(x);
    const DType bits = dtype_of(kUnsigned, bit_width(type));
    const Ref result = code_.apply(op, code_.cast(kBitcast, x, bits), code_.integer(divisor, bits));
    return code_.cast(kBitcast, result, type);
  };
  const IndexAlgebra::AtomInfo atom = algebra_[term.atom];
  Ref ref = kNoRef;
  if (term.atom == lane_) {
    ref = code_.lane_numbers(dtype, lanes_);
  } else if (atom.kind == IndexAlgebra::Kind::kVariable) {
    const Binding binding = bindings_.at(term.atom);
    const bool is_multiple = term.factor % binding.scale == 0;
    ref = is_multiple ? binding.ref : divide(kDiv, binding.ref, binding.scale);
    if (is_multiple) term.factor /= binding.scale;
  } else {
    ref = divide(atom.kind == IndexAlgebra::Kind::kQuotient ? kDiv : kRem,
                 value(atom.dividend, dtype_for(atom.dividend)), atom.divisor);
  }
  return code_.apply(kMul, code_.cast(kConvert, ref, dtype), code_.integer(term.factor, dtype));
}

Ref Addressing::value(const Index& index, DType dtype) {
  // Scalars are summed first, and outer loops' terms before inner ones', so that the most hoists.
  absl::InlinedVector<Ref, 4> terms;
  for (const Index::Term& term : index.terms) terms.push_back(term_value(term, dtype));
  std::ranges::stable_sort(
      terms, {}, [&](Ref ref) { return std::pair(code_.lanes(ref) > 1, code_.depth(ref)); });
  Ref sum = code_.integer(index.constant, dtype);
  for (Ref term : terms) sum = code_.apply(kAdd, sum, term);
  return sum;
}

Ref Addressing::lane_offsets(const Split& offset) {
  const Index varying = offset.irregular + Index::of(*lane_, offset.step);
  return value(varying, dtype_for(varying));
}

Pointer Addressing::pointer(uint32_t array, const Index& uniform) {
  const int width = byte_width(arrays_[array].dtype);
  Pointer at = bases_[array];
  at.bytes += uniform.constant * width;
  absl::InlinedVector<Ref, 4> terms;
  for (const Index::Term& term : uniform.terms) terms.push_back(term_value(term, DType::kS64));
  std::ranges::stable_sort(terms, {}, [&](Ref ref) { return code_.depth(ref); });
  for (Ref term : terms) {
    if (at.index != kNoRef) at.base = code_.offset(at.base, at.index, width);
    at.index = term;
  }
  return at;
}

std::optional<Pointer> Addressing::contiguous(uint32_t array, const Index& offset) {
  const Split parts = split(offset);
  if (lanes_ > 1 && (parts.step != 1 || !parts.irregular.is_constant())) return std::nullopt;
  return pointer(array, parts.uniform);
}

Pointer Addressing::lane_pointer(uint32_t array, const Index& offset, int lane) {
  return lane_pointer(array, split(offset), lane);
}

Pointer Addressing::lane_pointer(uint32_t array, const Split& offset, int lane) {
  Pointer at = pointer(array, offset.uniform + offset.step * lane);
  if (offset.irregular.is_constant()) return at;
  if (at.index != kNoRef)
    at.base = code_.offset(at.base, at.index, byte_width(arrays_[array].dtype));
  const Ref offsets = value(offset.irregular, dtype_for(offset.irregular));
  at.index = code_.cast(kConvert, code_.extract(offsets, lane), DType::kS64);
  return at;
}

Ref Addressing::reversed(Ref vector) {
  const int lanes = code_.lanes(vector);
  return code_.shuffle(vector, kNoRef, lanes, [&](int lane) { return lanes - 1 - lane; });
}

// A butterfly: each stage swaps the off-diagonal blocks of one size.
std::vector<Ref> Addressing::transposed(std::vector<Ref> rows) {
  const int n = static_cast<int>(rows.size());
  for (int block = n / 2; block > 0; block /= 2) {
    for (int row = 0; row < n; ++row) {
      if ((row & block) != 0) continue;
      const Ref upper = rows[row];
      const Ref lower = rows[row + block];
      rows[row] =
          code_.shuffle(upper, lower, n, [&](int i) { return i & block ? n + i - block : i; });
      rows[row + block] =
          code_.shuffle(upper, lower, n, [&](int i) { return i & block ? n + i : i + block; });
    }
  }
  return rows;
}

// Picks the lanes out of wide loads.
Ref Addressing::load_interleaved(uint32_t array, const Split& offset) {
  const DType dtype = arrays_[array].dtype;
  const int step = static_cast<int>(offset.step);
  const int span = std::abs(step) * lanes_;
  if (step > 0 && span <= kMaxLanes) {
    // Whole records, so that the loads of their other members are the same one.
    const int64_t member = (offset.uniform.constant % step + step) % step;
    const Index first = offset.uniform - member;
    const auto [least, greatest] = algebra_.range(first);
    if (least >= 0 && greatest + span <= arrays_[array].size) {
      const Ref records = code_.load(pointer(array, first), dtype, span);
      return code_.shuffle(records, kNoRef, lanes_, [&](int i) { return i * step + member; });
    }
  }
  // Two halves, which start and end on wanted elements and so stay inside the array.
  const int half = (span + 1) / 2;
  if (half > kMaxLanes) return kNoRef;
  const int lowest = std::min(step * (lanes_ - 1), 0);
  const int second = std::abs(step) * (lanes_ - 1) + 1 - half;
  const Ref low = code_.load(pointer(array, offset.uniform + lowest), dtype, half);
  const Ref high = code_.load(pointer(array, offset.uniform + (lowest + second)), dtype, half);
  return code_.shuffle(low, high, lanes_, [&](int i) {
    const int at = i * step - lowest;
    return at < half ? at : at - second + half;
  });
}

Ref Addressing::load(uint32_t array, const Index& offset, std::optional<int> row) {
  const DType dtype = arrays_[array].dtype;
  const Split parts = split(offset);
  if (parts.irregular.is_constant()) {
    if (parts.step == 0) return code_.load(pointer(array, parts.uniform), dtype, 1);
    if (parts.step == 1) return code_.load(pointer(array, parts.uniform), dtype, lanes_);
    if (parts.step == -1) {
      return reversed(code_.load(pointer(array, parts.uniform - (lanes_ - 1)), dtype, lanes_));
    }
    if (row) {
      std::vector<Ref> rows(lanes_);
      for (int lane = 0; lane < lanes_; ++lane) {
        rows[lane] =
            code_.load(pointer(array, parts.uniform + (parts.step * lane - *row)), dtype, lanes_);
      }
      return transposed(std::move(rows))[*row];
    }
    if (std::abs(parts.step) <= kMaxInterleave) {
      if (const Ref picked = load_interleaved(array, parts); picked != kNoRef) return picked;
    }
  }
  Pointer at = pointer(array, parts.uniform);
  if (at.index != kNoRef) at.base = code_.offset(at.base, at.index, byte_width(dtype));
  at.index = lane_offsets(parts);
  return code_.load(at, dtype, lanes_);
}

void Addressing::store(uint32_t array, const Index& offset, Ref value) {
  const Split parts = split(offset);
  value = code_.spread(value, lanes_);
  if (lanes_ == 1 || (parts.step == 1 && parts.irregular.is_constant())) {
    code_.store(pointer(array, parts.uniform), value);
  } else if (parts.step == -1 && parts.irregular.is_constant()) {
    code_.store(pointer(array, parts.uniform - (lanes_ - 1)), reversed(value));
  } else {
    pending_.push_back({array, parts, value});
  }
}

void Addressing::store_transposed(uint32_t array, const Split& offset, std::vector<Ref> members) {
  const int count = static_cast<int>(members.size());
  members.resize(lanes_, members.back());
  const std::vector<Ref> rows = transposed(std::move(members));
  for (int lane = 0; lane < lanes_; ++lane) {
    code_.store(lane_pointer(array, offset, lane),
                code_.shuffle(rows[lane], kNoRef, count, [](int i) { return i; }));
  }
}

// Emits the first of `stores` and as many of its neighbours as go with it, and says how many.
size_t Addressing::store_neighbours(std::span<const PendingStore> stores) {
  const auto& [array, offset, value] = stores[0];
  std::vector<Ref> members;
  for (const PendingStore& next : stores) {
    if (next.array != array || next.offset.step != offset.step ||
        !next.offset.irregular.is_constant() ||
        next.offset.uniform != offset.uniform + std::ssize(members)) {
      break;
    }
    members.push_back(next.value);
  }
  const auto count = static_cast<int>(std::min<int64_t>(std::ssize(members), lanes_));
  if (std::has_single_bit(static_cast<unsigned>(lanes_)) &&
      (count == lanes_ || (count > kMaxInterleave && 2 * count > lanes_))) {
    members.resize(count);
    store_transposed(array, offset, std::move(members));
    return count;
  }
  const int step = static_cast<int>(offset.step);
  if (offset.step > 1 && offset.step <= std::min(std::ssize(members), kMaxInterleave) &&
      kMaxInterleave * lanes_ <= kMaxLanes) {
    const auto pair = [&](int first) {
      const Ref second = members[std::min(first + 1, step - 1)];
      return code_.shuffle(members[first], second, 2 * lanes_, [](int i) { return i; });
    };
    const Ref records = code_.shuffle(pair(0), step > 2 ? pair(2) : kNoRef, step * lanes_,
                                      [&](int i) { return i % step * lanes_ + i / step; });
    code_.store(pointer(array, offset.uniform), records);
    return step;
  }
  for (int lane = 0; lane < lanes_; ++lane) {
    code_.store(lane_pointer(array, offset, lane), code_.extract(value, lane));
  }
  return 1;
}

void Addressing::flush() {
  std::ranges::stable_sort(pending_, {}, [](const PendingStore& store) {
    return std::pair(store.array, store.offset.uniform.constant);
  });
  for (std::span<const PendingStore> rest = pending_; !rest.empty();) {
    rest = rest.subspan(store_neighbours(rest));
  }
  pending_.clear();
}

}  // namespace pronghorn::loops
