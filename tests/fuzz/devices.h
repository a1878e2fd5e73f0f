#pragma once

#include <algorithm>

#include "base/signature.h"
#include "stablehlo/syntax.h"

namespace pronghorn {

// What the module says that it needs, within reason, so that sharded programs are not all refused.
inline DeviceCounts declared_devices(const stablehlo::Program& program) {
  constexpr int64_t kMost = 12;
  const stablehlo::Dictionary& attributes = program.module.attributes;
  const auto count = [&](std::string_view name) {
    return attributes.find(name) ? std::clamp<int64_t>(attributes.integer(name), 1, kMost) : 1;
  };
  return {count("mhlo.num_replicas"), count("mhlo.num_partitions")};
}

}  // namespace pronghorn
