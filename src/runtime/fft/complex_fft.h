#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <memory>

#include "runtime/fft/kernels.h"

namespace pronghorn::runtime::fft {

// A planned complex transform of one length. It uses the thread pool where that pays.
template <typename T>
class ComplexFft {
 public:
  // Chooses the algorithm for batches of about this many lines.
  static std::unique_ptr<ComplexFft> plan(int64_t length, int64_t lines);

  virtual ~ComplexFft() = default;
  virtual void run(const Batch<T>& batch) const = 0;
};

// Calls body(first, count) on runs of lines, each few enough to stay in cache through several
// steps.
template <typename T>
void for_runs_of_lines(int64_t lines, int64_t length,
                       absl::FunctionRef<void(int64_t first, int64_t count)> body);

}  // namespace pronghorn::runtime::fft
