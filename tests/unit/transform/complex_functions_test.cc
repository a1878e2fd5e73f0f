#include <gtest/gtest.h>

#include <array>
#include <atomic>
#include <complex>
#include <limits>
#include <vector>

#include "compiler/executable.h"
#include "programs.h"

namespace pronghorn {
namespace {

// In the order of the program's results. The C library follows Annex G of C99.
using Exact = std::complex<long double>;
constexpr std::array<Exact (*)(Exact), 7> kReferences = {
    [](Exact z) { return std::cos(z); },  [](Exact z) { return std::exp(z); },
    [](Exact z) { return std::log(z); },  [](Exact z) { return std::sin(z); },
    [](Exact z) { return std::sqrt(z); }, [](Exact z) { return std::tan(z); },
    [](Exact z) { return std::tanh(z); },
};

// Annex G leaves some signs open where the argument is not finite.
template <typename T>
bool matches(T actual, T expected, bool sign_matters) {
  using Limits = std::numeric_limits<T>;
  if (std::isnan(expected)) return std::isnan(actual);
  if (sign_matters && std::signbit(actual) != std::signbit(expected)) return false;
  if (std::isinf(expected)) return std::isinf(actual);
  return std::abs(std::abs(actual) - std::abs(expected)) <=
         6 * Limits::epsilon() * std::abs(expected) + Limits::min();
}

// Each part of the argument is NaN or one of `sizes`, with either sign.
template <typename T>
void expect_c99_results(const std::string& program, const std::array<T, 7>& sizes) {
  std::vector<T> parts = {std::numeric_limits<T>::quiet_NaN()};
  for (T size : sizes) parts.insert(parts.end(), {size, -size});
  std::vector<std::complex<T>> arguments;
  for (T re : parts) {
    for (T im : parts) arguments.emplace_back(re, im);
  }
  std::vector results(kReferences.size(), arguments);
  std::vector<void*> addresses;
  addresses.reserve(results.size());
  for (auto& result : results) addresses.push_back(result.data());
  std::atomic<int32_t> attention = 0;
  runtime::Context context = {.attention = &attention};
  void* const parameter = arguments.data();
  Executable::compile(test_program(program))->run(context, {&parameter, 1}, addresses);

  for (size_t function = 0; function < kReferences.size(); ++function) {
    for (size_t i = 0; i < arguments.size(); ++i) {
      const std::complex<T> z = arguments[i];
      const std::complex<T> actual = results[function][i];
      const std::complex<T> expected(kReferences[function](z));
      const bool is_finite = std::isfinite(z.real()) && std::isfinite(z.imag());
      EXPECT_TRUE(matches(actual.real(), expected.real(), is_finite) &&
                  matches(actual.imag(), expected.imag(), is_finite))
          << "function " << function << " of " << z << " is " << actual << ", not " << expected;
    }
  }
}

template <typename T>
void expect_c99_results(const std::string& program) {
  using Limits = std::numeric_limits<T>;
  const T barely_overflows = std::log(Limits::max()) + T{0.2};
  expect_c99_results<T>(program, {0, Limits::denorm_min(), 1, 2, barely_overflows, Limits::max(),
                                  Limits::infinity()});
  expect_c99_results<T>(program, {1e-9, 1e-3, 0.6, 0.8, 1.5707963, 12, 30});
}

TEST(ComplexFunctions, FollowC99InSinglePrecision) { expect_c99_results<float>("complex_f32"); }
TEST(ComplexFunctions, FollowC99InDoublePrecision) { expect_c99_results<double>("complex_f64"); }

}  // namespace
}  // namespace pronghorn
