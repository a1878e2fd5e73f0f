#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/signature.h"

namespace pronghorn::stablehlo {

// A sharding in XLA's notation, such as `{devices=[2,1,2]<=[4] last_tile_dim_replicate}`, which
// programs have in place of Shardy's attributes when that is switched off.
struct HloSharding {
  // Throws unless the text fits an array of this rank on this many partitions.
  static HloSharding parse(std::string_view text, int64_t rank, int64_t partitions);

  Division division;
  std::optional<int64_t> only_partition;
  bool is_manual = false;  // in whole or in part
  bool is_unknown = false;
};

std::string hlo_sharding_text(const Division& division);

}  // namespace pronghorn::stablehlo
