#pragma once

#include <nlohmann/json_fwd.hpp>

namespace pronghorn::profile {

// What has been sampled so far, for `pronghorn profile` to present. Times are in seconds.
nlohmann::json report();

}  // namespace pronghorn::profile
