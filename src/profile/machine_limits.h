#pragma once

namespace pronghorn::profile {

// The best rates that all threads reach together, so a lower bound on the truth.
struct MachineLimits {
  double bytes_per_second;  // reading an array that outgrows the last cache
  double flops_per_second;  // in a product of f32 matrices
};

// Takes under a tenth of a second.
MachineLimits measure_machine();

}  // namespace pronghorn::profile
