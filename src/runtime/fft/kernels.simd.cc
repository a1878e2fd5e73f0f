#include "runtime/fft/kernels.h"

#include <algorithm>
#include <numbers>
#include <utility>

#include "runtime/scratch.h"
#include "runtime/simd.h"

PRONGHORN_SIMD_BEGIN
namespace pronghorn::runtime::fft {
namespace {

using namespace simd;

// One element of each line of a group.
template <typename T>
struct Point {
  Point operator+(Point b) const { return {re + b.re, im + b.im}; }
  Point operator-(Point b) const { return {re - b.re, im - b.im}; }
  Point operator*(T b) const { return {re * b, im * b}; }
  template <typename Factor>
  Point times(Factor b) const {
    return {re * b.re - im * b.im, re * b.im + im * b.re};
  }
  Point times_minus_i() const { return {im, -re}; }
  Point exchanged() const { return {im, re}; }

  Vector<T> re, im;
};

// Butterflies: forward transforms of a few points, in place.

template <typename T>
[[gnu::always_inline]] inline void butterfly2(Point<T>& a, Point<T>& b) {
  const Point<T> sum = a + b;
  b = a - b;
  a = sum;
}

template <typename T>
[[gnu::always_inline]] inline void butterfly4(Point<T>& a, Point<T>& b, Point<T>& c, Point<T>& d) {
  butterfly2(a, c);
  butterfly2(b, d);
  const Point<T> even = b;
  const Point<T> odd = d.times_minus_i();
  b = c + odd;
  d = c - odd;
  c = a - even;
  a = a + even;
}

template <typename T>
[[gnu::always_inline]] inline void butterfly8(Point<T>* x) {
  constexpr T kRootHalf = std::numbers::sqrt2_v<T> / 2;
  butterfly4(x[0], x[2], x[4], x[6]);
  butterfly4(x[1], x[3], x[5], x[7]);
  const Point<T> even[] = {x[0], x[2], x[4], x[6]};
  const Point<T> odd[] = {x[1], (x[3].times_minus_i() + x[3]) * kRootHalf, x[5].times_minus_i(),
                          (x[7].times_minus_i() - x[7]) * kRootHalf};
  PRONGHORN_UNROLL
  for (int k = 0; k < 4; ++k) {
    x[k] = even[k] + odd[k];
    x[k + 4] = even[k] - odd[k];
  }
}

// Outputs k and radix - k share their cosine terms, and differ in the sign of their sine terms.
template <int kMost, typename T>
[[gnu::always_inline]] inline void odd_butterfly(Point<T>* x, int radix, const Complex<T>* roots) {
  Point<T> sums[kMost / 2 + 1];
  Point<T> differences[kMost / 2 + 1];
  const Point<T> first = x[0];
  for (int j = 1; 2 * j < radix; ++j) {
    sums[j] = x[j] + x[radix - j];
    differences[j] = x[j] - x[radix - j];
    x[0] = x[0] + sums[j];
  }
  for (int k = 1; 2 * k < radix; ++k) {
    Point<T> cosines = first + sums[1] * roots[k].re;
    Point<T> sines = differences[1] * roots[k].im;
    for (int j = 2, power = k; 2 * j < radix; ++j) {
      power += power + k < radix ? k : k - radix;
      cosines = cosines + sums[j] * roots[power].re;
      sines = sines + differences[j] * roots[power].im;
    }
    x[k] = cosines - sines.times_minus_i();
    x[radix - k] = cosines + sines.times_minus_i();
  }
}

// `repeats` is the product of the radices before. kLargestRadix stands for any odd radix.
template <int kRadix, typename T>
void run_pass(const Pass<T>& pass, int64_t repeats, const Point<T>* __restrict in,
              Point<T>* __restrict out) {
  const int radix = kRadix == kLargestRadix ? pass.radix : kRadix;
  const int64_t remaining = pass.remaining;
  const Complex<T>* twiddles = pass.twiddles.data();
  for (int64_t j = 0; j < remaining; ++j, twiddles += radix - 1, out += repeats * (radix - 1)) {
    for (int64_t i = 0; i < repeats; ++i, ++in, ++out) {
      Point<T> x[kRadix];
      for (int k = 0; k < radix; ++k) x[k] = in[k * repeats * remaining];
      if constexpr (kRadix == 2) {
        butterfly2(x[0], x[1]);
      } else if constexpr (kRadix == 4) {
        butterfly4(x[0], x[1], x[2], x[3]);
      } else if constexpr (kRadix == 8) {
        butterfly8(x);
      } else {
        odd_butterfly<kRadix>(x, radix, pass.roots.data());
      }
      out[0] = x[0];
      for (int k = 1; k < radix; ++k)
        out[k * repeats] = j == 0 ? x[k] : x[k].times(twiddles[k - 1]);
    }
  }
}

// Returns whichever of the two buffers holds the result.
template <typename T>
Point<T>* run_passes(const std::vector<Pass<T>>& passes, Point<T>* points, Point<T>* spare) {
  int64_t repeats = 1;
  for (const Pass<T>& pass : passes) {
    switch (pass.radix) {
      case 2: run_pass<2>(pass, repeats, points, spare); break;
      case 3: run_pass<3>(pass, repeats, points, spare); break;
      case 4: run_pass<4>(pass, repeats, points, spare); break;
      case 5: run_pass<5>(pass, repeats, points, spare); break;
      case 7: run_pass<7>(pass, repeats, points, spare); break;
      case 8: run_pass<8>(pass, repeats, points, spare); break;
      case 11: run_pass<11>(pass, repeats, points, spare); break;
      case 13: run_pass<13>(pass, repeats, points, spare); break;
      default: run_pass<kLargestRadix>(pass, repeats, points, spare);
    }
    repeats *= pass.radix;
    std::swap(points, spare);
  }
  return points;
}

// The lines of one group. Lanes beyond the last line repeat it, and so store the same values again.
template <typename Element>
struct Group {
  static constexpr int kCount = kVectorBytes / (sizeof(Element) / 2);

  Group(const Lines<Element>& lines, int64_t outer_count, int64_t inner_count, int64_t index)
      : step(lines.step) {
    int64_t outer = index * kCount / inner_count;
    int64_t inner = index * kCount % inner_count;
    for (int lane = 0; lane < kCount; ++lane) {
      starts[lane] = outer == outer_count
                         ? starts[lane - 1]
                         : lines.data + outer * lines.outer_stride + inner * lines.inner_stride;
      is_adjacent = is_adjacent && starts[lane] - starts[0] == lane;
      if (outer == outer_count || ++inner < inner_count) continue;
      inner = 0;
      ++outer;
    }
  }

  // How far ahead the next group's lines probably are.
  int64_t to_next() const { return kCount * (starts[1] - starts[0]); }

  Element* starts[kCount];
  int64_t step;
  bool is_adjacent = true;
};

// Steps down a column are too long for the hardware to prefetch.
constexpr int64_t kPrefetchedSteps = 16;

// An inverse transform is a forward one with real and imaginary parts exchanged on both sides, so
// points are moved as pairs of vectors, of which the real part is number `real`.
template <typename T>
void load_group(const Group<const Complex<T>>& group, int64_t length, int real, Vector<T>* parts) {
  constexpr int kCount = kLanes<T>;
  int64_t j = 0;
  if (group.is_adjacent) {
    for (const Complex<T>* row = group.starts[0]; j < length; ++j, row += group.step) {
      __builtin_prefetch(row + kPrefetchedSteps * group.step + kCount - 1);
      const Vector<T> low = load(&row->re);
      const Vector<T> high = load(&row[kCount / 2].re);
      parts[2 * j + real] = shuffle<[](int i) { return 2 * i; }>(low, high);
      parts[2 * j + 1 - real] = shuffle<[](int i) { return 2 * i + 1; }>(low, high);
    }
  } else if (group.step == 1) {
    for (; j + kCount / 2 <= length; j += kCount / 2) {
      Vector<T> square[kCount];
      PRONGHORN_UNROLL
      for (int lane = 0; lane < kCount; ++lane) {
        __builtin_prefetch(group.starts[lane] + j + group.to_next(), 0, 2);
        square[lane] = load(&group.starts[lane][j].re);
      }
      transpose(square);
      PRONGHORN_UNROLL
      for (int i = 0; i < kCount; ++i) parts[2 * j + (i ^ real)] = square[i];
    }
  }
  for (; j < length; ++j) {
    Point<T> point{};
    PRONGHORN_UNROLL
    for (int lane = 0; lane < kCount; ++lane) {
      point.re[lane] = group.starts[lane][j * group.step].re;
      point.im[lane] = group.starts[lane][j * group.step].im;
    }
    parts[2 * j + real] = point.re;
    parts[2 * j + 1 - real] = point.im;
  }
}

template <typename T>
void store_group(const Group<Complex<T>>& group, int64_t length, int real, T scale,
                 const Vector<T>* parts) {
  constexpr int kCount = kLanes<T>;
  int64_t j = 0;
  if (!group.is_adjacent && group.step == 1) {
    for (; j + kCount / 2 <= length; j += kCount / 2) {
      Vector<T> square[kCount];
      PRONGHORN_UNROLL
      for (int i = 0; i < kCount; ++i) square[i] = parts[2 * j + (i ^ real)] * scale;
      transpose(square);
      PRONGHORN_UNROLL
      for (int lane = 0; lane < kCount; ++lane) {
        __builtin_prefetch(group.starts[lane] + j + group.to_next(), 0, 2);
        store(group.starts[lane] + j, square[lane]);
      }
    }
  }
  for (; j < length; ++j) {
    const Vector<T> re = parts[2 * j + real] * scale;
    const Vector<T> im = parts[2 * j + 1 - real] * scale;
    const Vector<T> halves[] = {
        shuffle<[](int i) { return i / 2 + i % 2 * kCount; }>(re, im),
        shuffle<[](int i) { return i / 2 + i % 2 * kCount + kCount / 2; }>(re, im)};
    if (group.is_adjacent) {
      Complex<T>* row = group.starts[0] + j * group.step;
      __builtin_prefetch(row + kPrefetchedSteps * group.step + kCount - 1);
      store(row, halves[0]);
      store(row + kCount / 2, halves[1]);
      continue;
    }
    PRONGHORN_UNROLL
    for (int lane = 0; lane < kCount; ++lane) {
      const Vector<T> half = halves[2 * lane / kCount];
      group.starts[lane][j * group.step] = {half[2 * lane % kCount], half[2 * lane % kCount + 1]};
    }
  }
}

// `work` takes a group's points and a spare buffer, both of `room`, and returns the one that holds
// its result.
template <typename T, typename Work>
void for_groups(const Batch<T>& batch, int64_t length, int64_t room, int64_t begin, int64_t end,
                const Work& work) {
  // The gap keeps the two buffers' power-of-two strides in different cache sets.
  const int64_t buffer_size = room + 5;
  const Scratch scratch(2 * buffer_size * sizeof(Point<T>));
  auto* const points = scratch.as<Point<T>>();
  const int real = batch.inverse ? 1 : 0;
  for (int64_t group = begin; group < end; ++group) {
    load_group<T>({batch.source, batch.outer, batch.inner, group}, length, real, &points->re);
    const Point<T>* const result = work(group, points, points + buffer_size);
    store_group<T>({batch.destination, batch.outer, batch.inner, group}, length, real, batch.scale,
                   &result->re);
  }
}

template <typename T>
Point<T>* transform_group(const std::vector<Pass<T>>& passes, int64_t length, const T* factors,
                          Point<T>* points, Point<T>* spare) {
  Point<T>* const result = run_passes(passes, points, spare);
  for (int64_t j = 0; factors != nullptr && j < length; ++j, factors += 2 * kLanes<T>) {
    result[j] = result[j].times(Point<T>{load(factors), load(factors + kLanes<T>)});
  }
  return result;
}

template <typename T>
Point<T>* convolve_group(const std::vector<Pass<T>>& passes, const Chirp<T>& chirp,
                         Point<T>* points, Point<T>* spare) {
  const size_t length = chirp.factors.size();
  const size_t padded = chirp.spectrum.size();
  for (size_t j = 0; j < length; ++j) points[j] = points[j].times(chirp.factors[j]);
  std::memset(points + length, 0, (padded - length) * sizeof(Point<T>));
  if (run_passes(passes, points, spare) == spare) std::swap(points, spare);
  for (size_t j = 0; j < padded; ++j) points[j] = points[j].times(chirp.spectrum[j]).exchanged();
  points = run_passes(passes, points, spare);
  for (size_t j = 0; j < length; ++j) points[j] = points[j].exchanged().times(chirp.factors[j]);
  return points;
}

// Vectors of kCount complex numbers as they lie in memory.
template <typename T, int kCount>
struct Interleaved {
  using V = Vector<T, 2 * kCount>;

  static V read(const Complex<T>* source) { return load<T, 2 * kCount>(&source->re); }
  static V conjugate(V x) {
    return shuffle<[](int i) { return i + i % 2 * 2 * kCount; }>(x, -x);
  }
  static V mirror(V x) {
    return conjugate(shuffle<[](int i) { return (2 * kCount - 1 - i) ^ 1; }>(x, x));
  }
  static V product(V a, V b) {
    const V real = shuffle<[](int i) { return i & ~1; }>(b, b);
    const V imaginary = shuffle<[](int i) { return i | 1; }>(b, b);
    return a * real - conjugate(shuffle<[](int i) { return i ^ 1; }>(a, a)) * imaginary;
  }

  // These do whole vectors, and return where they stopped.

  static int64_t multiply(const Complex<T>* source, const Complex<T>* factors,
                          Complex<T>* destination, int64_t i, int64_t end) {
    for (; i + kCount <= end; i += kCount) {
      store(destination + i, product(read(source + i), read(factors + i)));
    }
    return i;
  }

  static int64_t untangle(const Complex<T>* source, const Complex<T>* factors,
                          Complex<T>* destination, int64_t half, int64_t k, int64_t end) {
    for (; k + kCount <= end; k += kCount) {
      const int64_t opposite = half - k - (kCount - 1);
      const V a = read(source + k);
      const V b = mirror(read(source + opposite));
      const V even = (a + b) * T{0.5};
      const V odd = product(a - b, read(factors + k));
      store(destination + opposite, mirror(even - odd));
      store(destination + k, even + odd);
    }
    return k;
  }
};

}  // namespace
}  // namespace pronghorn::runtime::fft
PRONGHORN_SIMD_END

namespace pronghorn::runtime::fft {

template <Isa kIsa, typename T>
void Kernels<kIsa, T>::transform(const std::vector<Pass<T>>& passes, int64_t length,
                                 const Batch<T>& batch, const T* factors, int64_t begin,
                                 int64_t end) {
  for_groups(
      batch, length, length, begin, end, [&](int64_t group, Point<T>* points, Point<T>* spare) {
        const T* own = factors == nullptr ? nullptr : factors + group * length * 2 * kLanes<T>;
        return transform_group(passes, length, own, points, spare);
      });
}

template <Isa kIsa, typename T>
void Kernels<kIsa, T>::convolve(const std::vector<Pass<T>>& passes, const Chirp<T>& chirp,
                                const Batch<T>& batch, int64_t begin, int64_t end) {
  for_groups(batch, std::ssize(chirp.factors), std::ssize(chirp.spectrum), begin, end,
             [&](int64_t /*group*/, Point<T>* points, Point<T>* spare) {
               return convolve_group(passes, chirp, points, spare);
             });
}

template <Isa kIsa, typename T>
void Kernels<kIsa, T>::multiply(const Complex<T>* source, const Complex<T>* factors,
                                Complex<T>* destination, int64_t count) {
  const int64_t rest =
      Interleaved<T, kLanes<T> / 2>::multiply(source, factors, destination, 0, count);
  Interleaved<T, 1>::multiply(source, factors, destination, rest, count);
}

template <Isa kIsa, typename T>
void Kernels<kIsa, T>::untangle(const Complex<T>* source, const Complex<T>* factors,
                                Complex<T>* destination, int64_t half, int64_t begin, int64_t end) {
  const int64_t rest =
      Interleaved<T, kLanes<T> / 2>::untangle(source, factors, destination, half, begin, end);
  Interleaved<T, 1>::untangle(source, factors, destination, half, rest, end);
}

template struct Kernels<simd::kIsa, float>;
template struct Kernels<simd::kIsa, double>;

}  // namespace pronghorn::runtime::fft
