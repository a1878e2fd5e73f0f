#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <complex>
#include <limits>
#include <numbers>
#include <random>
#include <vector>

#include "runtime/guarded_array.h"
#include "runtime/routine.h"

namespace pronghorn::runtime {
namespace {

using enum FftSpec::Kind;
using Exact = std::complex<long double>;

// One element of the forward transform of one array of the batch, from the definition.
template <typename T>
Exact transform_at(const T* signal, bool is_real, const Dims& lengths, const Dims& frequency) {
  Exact sum = 0;
  for (int64_t i = 0; i < product(lengths); ++i) {
    long double turns = 0;
    for (int64_t axis = std::ssize(lengths) - 1, rest = i; axis >= 0; rest /= lengths[axis--]) {
      turns += 1.0L * (rest * frequency[axis] % lengths[axis]) / lengths[axis];
    }
    const Exact value = is_real ? Exact(signal[i]) : Exact(signal[2 * i], signal[2 * i + 1]);
    sum += value * std::polar(1.0L, -2 * std::numbers::pi_v<long double> * turns);
  }
  return sum;
}

void transform(const FftSpec& spec, const ArrayType& from, void* operand, const ArrayType& to,
               void* result) {
  Context context;
  make_routine(spec, {{&from, 1}, {&to, 1}})->run(context, std::array{operand, result}.data());
}

// Checks some of the forward transform against the definition, and all of the round trip.
template <typename T>
void check(int64_t batch, const Dims& lengths, bool is_real) {
  SCOPED_TRACE(testing::Message() << batch << to_string(lengths) << (is_real ? " real" : ""));
  const DType dtype = sizeof(T) == 4 ? DType::kF32 : DType::kF64;
  Dims kept = lengths;
  if (is_real) kept.back() = kept.back() / 2 + 1;
  const ArrayType signal_type{dtype, join(Dims{batch}, is_real ? lengths : join(lengths, Dims{2}))};
  const ArrayType spectrum_type{dtype, join(Dims{batch}, join(kept, Dims{2}))};
  const GuardedArray<T> signal(signal_type.size());
  const GuardedArray<T> spectrum(spectrum_type.size());
  const GuardedArray<T> again(signal_type.size());
  std::minstd_rand random(1);
  for (T& value : signal) value = std::uniform_real_distribution<T>(-1, 1)(random);
  transform({is_real ? kRealForward : kForward, lengths}, signal_type, signal.data(), spectrum_type,
            spectrum.data());
  transform({is_real ? kRealInverse : kInverse, lengths}, spectrum_type, spectrum.data(),
            signal_type, again.data());

  const T tolerance = 12 * std::numeric_limits<T>::epsilon();
  for (int sample = 0; sample < 6; ++sample) {
    const int64_t array = random() % batch;
    int64_t at = array;
    Dims frequency;
    for (const int64_t extent : kept) at = at * extent + frequency.emplace_back(random() % extent);
    const Exact exact =
        transform_at(&signal[signal.size() / batch * array], is_real, lengths, frequency);
    ASSERT_LE(std::abs(Exact(spectrum[2 * at], spectrum[2 * at + 1]) - exact),
              tolerance * std::sqrt(product(lengths)));
  }
  for (size_t i = 0; i < signal.size(); ++i) ASSERT_NEAR(again[i], signal[i], tolerance);
}

void check_all(int64_t batch, const Dims& lengths) {
  for (const bool is_real : {false, true}) {
    check<float>(batch, lengths, is_real);
    check<double>(batch, lengths, is_real);
  }
}

TEST(Fft, TransformsEveryShortLength) {
  for (int64_t length = 1; length <= 130; ++length) {
    check_all(1, {length});
    check_all(19, {length});
  }
}

TEST(Fft, TransformsLongLines) {
  for (const int64_t length : {1024, 2 * 1009, 5000, 10007, 1 << 16}) check_all(1, {length});
  check_all(3, {8400});
}

TEST(Fft, TransformsSeveralAxes) {
  for (const Dims& lengths : {Dims{128, 128}, {101, 6}, {4200, 2}, {1, 1}, {5, 12, 33}}) {
    check_all(2, lengths);
  }
}

TEST(Fft, IgnoresImaginaryPartsThatARealSignalCannotHave) {
  std::array<float, 6> spectrum = {4, NAN, 0, 0, 8, NAN};
  std::array<float, 4> signal{};
  transform({kRealInverse, {4}}, {DType::kF32, {3, 2}}, spectrum.data(), {DType::kF32, {4}},
            signal.data());
  EXPECT_EQ(signal, (std::array<float, 4>{3, -1, 3, -1}));
}

}  // namespace
}  // namespace pronghorn::runtime
