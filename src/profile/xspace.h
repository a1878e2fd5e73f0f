#pragma once

#include <string>

#include "profile/tracer.h"

namespace pronghorn::profile {

// The trace as the `XSpace` message that JAX, XProf and TensorBoard read.
std::string to_xspace(const Trace& trace);

}  // namespace pronghorn::profile
