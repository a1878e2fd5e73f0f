#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "runtime/allocator.h"
#include "runtime/fft/complex_fft.h"
#include "runtime/fft/real_fft.h"
#include "runtime/routine.h"

namespace pronghorn::runtime {
namespace fft {
namespace {

using enum FftSpec::Kind;

// Transforms one axis after another. The real axis is the last, and is done on the real side.
template <typename T>
class Fft final : public Routine {
 public:
  Fft(const FftSpec& spec, RoutineTypes types)
      : kind_(spec.kind), result_size_(types.results[0].size()) {
    const ArrayType& complex = kind_ == kRealForward ? types.results[0] : types.operands[0];
    if (types.operands[0].size() == 0 || result_size_ == 0) return;
    complex_size_ = complex.size() / 2;
    const std::span<const int64_t> shape(complex.shape.data(), complex.rank() - 1);
    size_t end = shape.size();
    if (kind_ == kRealForward || kind_ == kRealInverse) {
      real_.emplace(spec.lengths.back(), complex_size_ / shape[--end], kind_ == kRealInverse);
    }
    for (size_t axis = shape.size() - spec.lengths.size(); axis < end; ++axis) {
      axes_.push_back({product(shape.first(axis)), shape[axis], product(shape.subspan(axis + 1)),
                       ComplexFft<T>::plan(shape[axis], complex_size_ / shape[axis])});
    }
  }

  void run(Context& /*context*/, void* const* buffers) const override {
    const auto* operand = static_cast<const Complex<T>*>(buffers[0]);
    auto* result = static_cast<Complex<T>*>(buffers[1]);
    if (complex_size_ == 0) {
      std::fill_n(static_cast<T*>(buffers[1]), result_size_, 0);
    } else if (kind_ == kRealForward) {
      real_->forward(static_cast<const T*>(buffers[0]), result);
      transform_axes(result, result);
    } else if (kind_ == kRealInverse) {
      const Allocation memory(axes_.empty() ? 0 : complex_size_ * sizeof(Complex<T>));
      real_->inverse(transform_axes(operand, memory.as<Complex<T>>()), static_cast<T*>(buffers[1]));
    } else {
      transform_axes(operand, result);
    }
  }

 private:
  struct Axis {
    int64_t outer, length, inner;
    std::unique_ptr<ComplexFft<T>> fft;
  };

  // Returns where the outcome is, which is the source if there are no axes.
  const Complex<T>* transform_axes(const Complex<T>* source, Complex<T>* destination) const {
    const bool inverse = kind_ == kInverse || kind_ == kRealInverse;
    for (const auto& [outer, length, inner, fft] : axes_) {
      fft->run({{source, length * inner, 1, inner},
                {destination, length * inner, 1, inner},
                outer,
                inner,
                inverse,
                inverse ? T{1} / length : 1});
      source = destination;
    }
    return source;
  }

  FftSpec::Kind kind_;
  int64_t result_size_;
  int64_t complex_size_ = 0;
  std::optional<RealFft<T>> real_;
  std::vector<Axis> axes_;
};

}  // namespace
}  // namespace fft

std::unique_ptr<Routine> make_routine(const FftSpec& spec, RoutineTypes types) {
  // A plan's tables hold at least a complex number for each point of a line.
  require_room(std::ranges::max(spec.lengths) * 2 * byte_width(types.results[0].dtype));
  if (types.results[0].dtype == DType::kF64) return std::make_unique<fft::Fft<double>>(spec, types);
  return std::make_unique<fft::Fft<float>>(spec, types);
}

}  // namespace pronghorn::runtime
