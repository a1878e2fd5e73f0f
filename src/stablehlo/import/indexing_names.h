#pragma once

#include <string_view>

namespace pronghorn::stablehlo {

// Gather and scatter address their operand in one way, under two sets of names. The "windows" array
// is a gather's result or a scatter's updates.
struct IndexingNames {
  std::string_view window_axes;     // of the windows array
  std::string_view collapsed_axes;  // of the operand
  std::string_view indexed_axes;    // of the operand
  std::string_view operand_batch;
  std::string_view indices_batch;
};

inline constexpr IndexingNames kGatherNames = {"offset_dims", "collapsed_slice_dims",
                                               "start_index_map", "operand_batching_dims",
                                               "start_indices_batching_dims"};
inline constexpr IndexingNames kScatterNames = {
    "update_window_dims", "inserted_window_dims", "scatter_dims_to_operand_dims",
    "input_batching_dims", "scatter_indices_batching_dims"};

}  // namespace pronghorn::stablehlo
