// Random numbers. The specification leaves the bits open; rng_bit_generator's are XLA:CPU's.

#include <algorithm>
#include <array>
#include <numbers>
#include <utility>

#include "runtime/builtins.h"
#include "stablehlo/enumerators.h"
#include "stablehlo/import/host.h"
#include "stablehlo/import/rules.h"

namespace pronghorn::stablehlo {
namespace {

using Pair = std::array<Tensor, 2>;
using Quad = std::array<Tensor, 4>;

// Low half first.
Pair split(Tensor x) { return {convert(x, DType::kU32), convert(x >> 32, DType::kU32)}; }
Tensor unite(Tensor low, Tensor high) {
  return convert(low, DType::kU64) | (convert(high, DType::kU64) << 32);
}

// Threefry-2x32-20 and Philox-4x32-10, from Salmon et al., "Parallel random numbers: as easy as
// 1, 2, 3" (2011).
Pair threefry(Pair key, Pair x) {
  constexpr std::array<int, 8> kRotations = {13, 15, 26, 6, 17, 29, 16, 24};
  const std::array<Tensor, 3> schedule = {key[0], key[1], key[0] ^ key[1] ^ 0x1BD11BDA};
  const auto inject = [&](int count) {
    x = {x[0] + schedule[count % 3], x[1] + (schedule[(count + 1) % 3] + count)};
  };
  for (int round = 0; round < 20; ++round) {
    if (round % 4 == 0) inject(round / 4);
    const int rotation = kRotations[round % 8];
    x[0] = x[0] + x[1];
    x[1] = x[0] ^ ((x[1] << rotation) | (x[1] >> (32 - rotation)));
  }
  inject(5);
  return x;
}

Quad philox(Pair key, Quad x) {
  for (int round = 0; round < 10; ++round) {
    const Pair first = split(convert(x[0], DType::kU64) * 0xD2511F53);
    const Pair second = split(convert(x[2], DType::kU64) * 0xCD9E8D57);
    x = {second[1] ^ x[1] ^ key[0], second[0], first[1] ^ x[3] ^ key[1], first[0]};
    key = {key[0] + 0x9E3779B9, key[1] + 0xBB67AE85};
  }
  return x;
}

struct Draw {
  Tensor bits;      // u64 if that was asked for, or else u32
  Tensors counter;  // advanced past the bits
};

Tensor counts(Builder& builder, const Dims& shape) {
  return reshape(iota(builder, {DType::kU64, {product(shape)}}, 0), shape);
}

// Takes turns between `streams` along `axis`, and keeps `extent` elements.
Tensor interleave(std::span<const Tensor> streams, int64_t axis, int64_t extent) {
  Dims shape = streams[0].shape();
  shape[axis] *= std::ssize(streams);
  return slice_axis(reshape(stack(streams, axis + 1), shape), axis, 0, extent);
}

// A block's two words are neighbours along the first even axis, or else along the longest.
Draw draw_threefry(Tensor key, Tensor counter, const Dims& shape, bool is_wide) {
  Dims blocks = shape.empty() ? Dims{1} : shape;
  auto* paired = std::ranges::find_if(blocks, [](int64_t extent) { return extent % 2 == 0; });
  if (paired == blocks.end()) paired = std::ranges::max_element(blocks);
  const int64_t extent = std::exchange(*paired, ceil_div(*paired, is_wide ? 1 : 2));
  const Pair words = threefry(split(key), split(counter + counts(*key.builder, blocks)));
  const Tensor bits =
      is_wide ? unite(words[0], words[1]) : interleave(words, paired - blocks.begin(), extent);
  return {reshape(bits, shape), {counter + product(blocks)}};
}

Draw draw_philox(Tensor key, Pair counter, const Dims& shape, bool is_wide) {
  const auto advance = [&](Tensor steps) -> Pair {
    const Tensor low = counter[0] + steps;
    return {low, counter[1] + convert(low < counter[0], DType::kU64)};
  };
  const int64_t size = product(shape);
  const int64_t blocks = ceil_div(size, is_wide ? 2 : 4);
  const Pair counters = advance(counts(*key.builder, {blocks}));
  const Pair low = split(counters[0]);
  const Pair high = split(counters[1]);
  const Quad words = philox(split(key), {low[0], low[1], high[0], high[1]});
  const Tensor bits =
      is_wide ? interleave({{unite(words[0], words[1]), unite(words[2], words[3])}}, 0, size)
              : interleave(words, 0, size);
  const Pair next = advance(full_like(key, static_cast<double>(blocks)));
  return {reshape(bits, shape), {next[0], next[1]}};
}

Tensors lower_rng_bit_generator(Instruction& op) {
  const Tensor state = op.operand(0);
  const ArrayType& type = op.result_type(1);
  require(state.dtype() == DType::kU64 && state.rank() == 1 &&
              (state.extent(0) == 2 || state.extent(0) == 3),
          "its state must be two or three u64");
  require((info(type.dtype).kind & kReals) != 0, "it draws integers and floats only");
  const int64_t length = state.extent(0);
  const auto word = [&](int64_t i) { return index_axis(state, 0, i); };
  const bool is_wide = bit_width(type.dtype) == 64;
  // Philox is the default. In a state of two words, the key is also the high half of its counter.
  Draw draw = op.attributes().enumerator<RngAlgorithm>("rng_algorithm") == RngAlgorithm::kThreefry
                  ? draw_threefry(word(0), word(1), type.shape, is_wide)
                  : draw_philox(word(0), {word(1), word(2 % length)}, type.shape, is_wide);
  Tensors next = joined({{word(0)}}, draw.counter);
  next.resize(length, word(length - 1));
  const Tensor bits = convert(draw.bits, dtype_of(kUnsigned, bit_width(type.dtype)));
  return {stack(next, 0), bitcast(bits, type.dtype)};
}

// 64 bits for each element, different at each call.
Tensor fresh_bits(Instruction& op, const Dims& shape) {
  const Tensor key = call_builtin(op, runtime::kNextKeyTarget, "", {}, {{DType::kU64, {}}})[0];
  return draw_threefry(key, full_like(key, 0), shape, true).bits;
}

// In [0, 1).
Tensor fresh_fractions(Instruction& op, const Dims& shape) {
  return convert(fresh_bits(op, shape) >> 11, DType::kF64) * 0x1p-53;
}

// The operands are the bounds of a uniform distribution, or a normal one's mean and deviation.
Tensors lower_rng(Instruction& op) {
  using enum Primitive;
  const auto& [dtype, shape] = op.result_type();
  const bool is_normal =
      op.attributes().enumerator<RngDistribution>("rng_distribution") == RngDistribution::kNormal;
  require(is_float(dtype) || (!is_normal && !is_complex(dtype)), "it cannot draw {}", name(dtype));
  const Tensor a = convert(op.operand(0), is_float(dtype) ? DType::kF64 : DType::kU64);
  const Tensor b = convert(op.operand(1), a.dtype());
  if (!is_float(dtype)) return {convert(a + fresh_bits(op, shape) % (b - a), dtype)};
  const Tensor fraction = fresh_fractions(op, shape);
  if (is_normal) {  // Box and Muller's transform
    const Tensor radius = apply(kSqrt, -2 * apply(kLog1p, -fraction));
    const Tensor angle = 2 * std::numbers::pi * fresh_fractions(op, shape);
    return {convert(a + b * radius * apply(kCos, angle), dtype)};
  }
  // Rounding may reach the upper bound, which is excluded.
  const Tensor x = convert(a + fraction * (b - a), dtype);
  return {select(x < op.operand(1), x, op.operand(0))};
}

constexpr auto kRules = std::to_array<Rule>({
    {"stablehlo.rng", lower_rng},
    {"stablehlo.rng_bit_generator", lower_rng_bit_generator},
});

}  // namespace

Rules random_rules() { return kRules; }

}  // namespace pronghorn::stablehlo
