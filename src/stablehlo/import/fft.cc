// Fourier transforms, as calls of the routine.

#include <array>

#include "stablehlo/import/rules.h"

namespace pronghorn::stablehlo {
namespace {

Tensors lower_fft(Instruction& op) {
  using enum runtime::FftSpec::Kind;
  const Tensor x = op.operand(0);
  const int64_t code = op.attributes().integer("fft_type");
  const Dims lengths = op.attributes().integers("fft_length");
  const int64_t batch_rank = x.rank() - std::ssize(lengths);
  require(code >= 0 && code <= 3 && !lengths.empty() && batch_rank >= 0,
          "its type or its lengths are invalid");
  const auto kind = std::array{kForward, kInverse, kRealForward, kRealInverse}[code];

  // The routine trusts these types.
  const DType part = real_dtype(x.dtype());
  ArrayType signal = {part, join(pick(x.shape(), sequence(batch_rank)), lengths)};
  ArrayType spectrum = {result_dtype(Primitive::kComplex, part), signal.shape};
  if (kind == kForward || kind == kInverse) {
    signal = spectrum;
  } else if (lengths.back() > 0) {
    spectrum.shape.back() = lengths.back() / 2 + 1;
  }
  if (kind == kRealInverse) std::swap(signal, spectrum);
  require(is_native(part) && is_float(part) && x.type() == signal,
          "its lengths {} do not fit its types", to_string(lengths));

  if (signal.size() == 0 || spectrum.size() == 0) return {zeros(op.builder(), spectrum)};
  auto spec = std::make_shared<const runtime::RoutineSpec>(runtime::FftSpec{kind, lengths});
  const graph::Library call = {.spec = std::move(spec), .batch_rank = batch_rank};
  return add_tuple(op.builder(), call, {&x, 1}, {&spectrum, 1});
}

constexpr auto kRules = std::to_array<Rule>({{"stablehlo.fft", lower_fft}});

}  // namespace

Rules fft_rules() { return kRules; }

}  // namespace pronghorn::stablehlo
