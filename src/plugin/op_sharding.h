#pragma once

#include <string>

#include "base/signature.h"

namespace pronghorn::plugin {

// As XLA's OpSharding message.
std::string encode_op_sharding(const Division& division);

}  // namespace pronghorn::plugin
