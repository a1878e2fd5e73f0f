#include "runtime/fft/complex_fft.h"

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "base/shape.h"
#include "runtime/allocator.h"
#include "runtime/dispatch.h"
#include "runtime/fft/roots.h"
#include "runtime/thread_pool.h"

namespace pronghorn::runtime::fft {
namespace {

// A transform takes about a nanosecond a point, so this is about 4 us of work.
constexpr int64_t kPointsPerThread = 4096;
// Beyond this a group's two buffers overflow the L2 cache. A point takes 1.7 ns directly at this
// length, and 1.9 ns in two steps at twice it.
constexpr int64_t kLongestDirect = 4096;

template <typename T>
int64_t lanes() {
  return host_target().vector_bytes / sizeof(T);
}

// Radices in the order of their passes. The last pass has no twiddles, which suits the largest.
Dims factorise(int64_t length) {
  const int twos = std::countr_zero<uint64_t>(length);
  const int fours = twos == 1 ? 0 : 2 * twos % 3;
  Dims radices(fours, 4);
  radices.insert(radices.end(), (twos - 2 * fours) / 3, 8);
  if (twos == 1) radices.push_back(2);
  length >>= twos;
  for (int64_t factor = 3; factor * factor <= length; factor += 2) {
    for (; length % factor == 0; length /= factor) radices.push_back(factor);
  }
  if (length > 1) radices.push_back(length);
  return radices;
}

// Stockham's algorithm, on one vector of lines at a time.
template <typename T>
class Direct final : public ComplexFft<T> {
 public:
  explicit Direct(int64_t length) : length_(length) {
    const Roots roots(length);
    int64_t repeats = 1;
    for (const int64_t radix : factorise(length)) {
      Pass<T> pass{static_cast<int>(radix), length / repeats / radix, {}, {}};
      for (int64_t k = 0; k < radix; ++k) pass.roots.push_back(roots.get<T>(length / radix * k));
      for (int64_t j = 0; j < pass.remaining; ++j) {
        for (int64_t k = 1; k < radix; ++k) pass.twiddles.push_back(roots.get<T>(repeats * j * k));
      }
      passes_.push_back(std::move(pass));
      repeats *= radix;
    }
  }

  void run(const Batch<T>& batch) const override { run(batch, nullptr); }

  void run(const Batch<T>& batch, const T* factors) const {
    const auto transform = for_host([](auto isa) { return &Kernels<isa, T>::transform; });
    for_groups(batch, [&](int64_t begin, int64_t end) {
      transform(passes_, length_, batch, factors, begin, end);
    });
  }

  // Transforms lines of the chirp's length, which pads to this one.
  void convolve(const Batch<T>& batch, const Chirp<T>& chirp) const {
    const auto kernel = for_host([](auto isa) { return &Kernels<isa, T>::convolve; });
    for_groups(batch,
               [&](int64_t begin, int64_t end) { kernel(passes_, chirp, batch, begin, end); });
  }

 private:
  void for_groups(const Batch<T>& batch, absl::FunctionRef<void(int64_t, int64_t)> body) const {
    parallel_for(ceil_div(batch.outer * batch.inner, lanes<T>()),
                 kPointsPerThread / (length_ * lanes<T>()),
                 [&](int64_t begin, int64_t end, int /*worker*/) { body(begin, end); });
  }

  int64_t length_;
  std::vector<Pass<T>> passes_;
};

template <typename Element>
Element* line_start(const Lines<Element>& lines, int64_t inner_count, int64_t line) {
  return lines.data + line / inner_count * lines.outer_stride +
         line % inner_count * lines.inner_stride;
}

// Reads one line as a matrix, and transforms its columns and then its rows, which fills the lanes
// and fits the cache.
template <typename T>
class FourStep final : public ComplexFft<T> {
 public:
  FourStep(int64_t height, int64_t width)
      : height_(height),
        width_(width),
        columns_(height),
        rows_(width),
        twiddles_(2 * height * round_up(width, lanes<T>()) * sizeof(T)) {
    const Roots roots(height * width);
    const int64_t count = lanes<T>();
    parallel_for(width, round_up(ceil_div(kPointsPerThread, height), count),
                 [&](int64_t begin, int64_t end, int /*worker*/) {
                   T* out = twiddles_.as<T>() + 2 * height * begin;
                   for (int64_t first = begin; first < end; first += count) {
                     for (int64_t row = 0; row < height; ++row, out += 2 * count) {
                       for (int64_t lane = 0; lane < count; ++lane) {
                         const Complex<T> root =
                             roots.get<T>(row * std::min(first + lane, width - 1));
                         out[lane] = root.re;
                         out[count + lane] = root.im;
                       }
                     }
                   }
                 });
  }

  void run(const Batch<T>& batch) const override {
    const int64_t lines = batch.outer * batch.inner;
    const int64_t grain =
        lines < available_threads() ? lines : kPointsPerThread / (height_ * width_);
    parallel_for(lines, grain, [&](int64_t begin, int64_t end, int /*worker*/) {
      const Allocation memory(height_ * width_ * sizeof(Complex<T>));
      auto* const matrix = memory.as<Complex<T>>();
      const int64_t in = batch.source.step;
      const int64_t out = batch.destination.step;
      for (int64_t line = begin; line < end; ++line) {
        // The matrix is stored transposed, so that both transforms read columns.
        columns_.run({{line_start(batch.source, batch.inner, line), in, 0, width_ * in},
                      {matrix, height_},
                      width_,
                      1,
                      batch.inverse},
                     twiddles_.as<T>());
        rows_.run({{matrix, 1, 0, height_},
                   {line_start(batch.destination, batch.inner, line), out, 0, height_ * out},
                   height_,
                   1,
                   batch.inverse,
                   batch.scale});
      }
    });
  }

 private:
  int64_t height_;
  int64_t width_;
  Direct<T> columns_;
  Direct<T> rows_;
  Allocation twiddles_;
};

// The quickest length to transform, of the products of twos, threes and fives from `least` up.
int64_t smooth_length(int64_t least) {
  // Moving a point through a pass costs about as much as a butterfly of radix 10.
  const auto cost = [](int64_t length) {
    int64_t total = 0;
    for (const int64_t radix : factorise(length)) total += length * (10 + radix);
    return total;
  };
  auto best = static_cast<int64_t>(std::bit_ceil<uint64_t>(least));
  for (int64_t fives = 1; fives < 2 * least; fives *= 5) {
    for (int64_t odd = fives; odd < 2 * least; odd *= 3) {
      const int64_t length = odd * std::bit_ceil<uint64_t>(ceil_div(least, odd));
      if (cost(length) < cost(best)) best = length;
    }
  }
  return best;
}

template <typename T>
class Bluestein final : public ComplexFft<T> {
 public:
  Bluestein(int64_t length, int64_t lines)
      : length_(length),
        padded_(smooth_length(2 * length - 1)),
        inner_(ComplexFft<T>::plan(padded_, lines)) {
    const Roots roots(2 * length);
    auto& [factors, spectrum] = chirp_;
    spectrum.resize(padded_);
    for (int64_t j = 0, square = 0; j < length; square = (square + 2 * j + 1) % (2 * length), ++j) {
      const Complex<T> root = factors.emplace_back(roots.get<T>(square));
      spectrum[j] = spectrum[j == 0 ? 0 : padded_ - j] = {root.re, -root.im};
    }
    inner_->run({{spectrum.data(), 0}, {spectrum.data(), 0}, 1, 1, false, T{1} / padded_});
  }

  void run(const Batch<T>& batch) const override {
    if (const auto* direct = dynamic_cast<const Direct<T>*>(inner_.get()))
      return direct->convolve(batch, chirp_);
    const auto multiply = for_host([](auto isa) { return &Kernels<isa, T>::multiply; });
    // As elsewhere, exchanging real and imaginary parts on both sides gives the inverse.
    const auto copy = [&](const Complex<T>* from, int64_t from_step, Complex<T>* to,
                          int64_t to_step, T scale) {
      for (int64_t j = 0; j < length_; ++j) {
        const auto [re, im] = from[j * from_step];
        to[j * to_step] = {(batch.inverse ? im : re) * scale, (batch.inverse ? re : im) * scale};
      }
    };
    for_runs_of_lines<T>(batch.outer * batch.inner, padded_, [&](int64_t first, int64_t count) {
      const Allocation memory(count * padded_ * sizeof(Complex<T>));
      const auto row = [&](int64_t i) { return memory.as<Complex<T>>() + i * padded_; };
      for (int64_t i = 0; i < count; ++i) {
        copy(line_start(batch.source, batch.inner, first + i), batch.source.step, row(i), 1, 1);
        multiply(row(i), chirp_.factors.data(), row(i), length_);
        std::fill(row(i) + length_, row(i + 1), Complex<T>{});
      }
      inner_->run({{row(0), padded_}, {row(0), padded_}, count, 1, false});
      for (int64_t i = 0; i < count; ++i) multiply(row(i), chirp_.spectrum.data(), row(i), padded_);
      inner_->run({{row(0), padded_}, {row(0), padded_}, count, 1, true});
      for (int64_t i = 0; i < count; ++i) {
        multiply(row(i), chirp_.factors.data(), row(i), length_);
        copy(row(i), 1, line_start(batch.destination, batch.inner, first + i),
             batch.destination.step, batch.scale);
      }
    });
  }

 private:
  int64_t length_;
  int64_t padded_;
  std::unique_ptr<ComplexFft<T>> inner_;
  Chirp<T> chirp_;
};

}  // namespace

template <typename T>
std::unique_ptr<ComplexFft<T>> ComplexFft<T>::plan(int64_t length, int64_t lines) {
  const Dims radices = factorise(length);
  if (!radices.empty() && radices.back() > kLargestRadix) {
    return std::make_unique<Bluestein<T>>(length, lines);
  }
  int64_t height = 1;
  for (int64_t divisor = 2; divisor * divisor <= length; ++divisor) {
    if (length % divisor == 0) height = divisor;
  }
  const bool wastes_lanes = 2 * lines <= lanes<T>() && height > 2 * lines;
  if (wastes_lanes || length > kLongestDirect) {
    return std::make_unique<FourStep<T>>(height, length / height);
  }
  return std::make_unique<Direct<T>>(length);
}

template <typename T>
void for_runs_of_lines(int64_t lines, int64_t length,
                       absl::FunctionRef<void(int64_t first, int64_t count)> body) {
  const int64_t run =
      length > kLongestDirect ? 1 : round_up(ceil_div(kPointsPerThread, length), lanes<T>());
  // With too few long lines to go round, the threads share each one instead.
  const int64_t grain = run == 1 && lines < available_threads() ? lines : run;
  parallel_for(lines, grain, [&](int64_t begin, int64_t end, int /*worker*/) {
    for (int64_t first = begin; first < end; first += run) body(first, std::min(run, end - first));
  });
}

template class ComplexFft<float>;
template class ComplexFft<double>;
template void for_runs_of_lines<float>(int64_t, int64_t, absl::FunctionRef<void(int64_t, int64_t)>);
template void for_runs_of_lines<double>(int64_t, int64_t,
                                        absl::FunctionRef<void(int64_t, int64_t)>);

}  // namespace pronghorn::runtime::fft
