#include "sharding/shard.h"

#include <utility>

#include "base/error.h"
#include "base/layout.h"
#include "sharding/batching.h"
#include "sharding/collectives.h"
#include "sharding/partitioner.h"

namespace pronghorn::sharding {
namespace {

using graph::ShardingRequest;

// Main's arrays have their axes in the order of memory, and the signature's do not.
template <typename Array>
std::vector<ShardingRequest> stored_requests(const std::vector<Array>& arrays,
                                             std::span<const std::optional<ShardingRequest>> given,
                                             const std::vector<bool>& are_free) {
  std::vector<ShardingRequest> requests;
  for (size_t i = 0; i < arrays.size(); ++i) {
    const int64_t rank = arrays[i].type.rank();
    const size_t flag = are_free.size() == 1 ? 0 : i;
    const bool is_free = flag < are_free.size() && are_free[flag] && !arrays[i].is_token;
    if (i >= given.size() || !given[i]) {
      requests.push_back(is_free ? ShardingRequest::any(rank)
                                 : ShardingRequest{Sharding::whole(rank)});
      continue;
    }
    const Sharding& sharding = given[i]->sharding;
    require(sharding.fitted_to(arrays[i].type.shape) == sharding,
            "a parameter or result of type {} cannot be divided evenly as its sharding asks",
            to_string(arrays[i].type));
    const Dims order = major_to_minor(arrays[i].minor_to_major);
    requests.push_back({sharding.transposed(order), 0, given[i]->barred});
    for (int64_t axis = 0; axis < rank; ++axis) {
      if (given[i]->is_open(order[axis])) requests.back().open |= uint64_t{1} << axis;
    }
  }
  return requests;
}

template <typename Array>
void describe_pieces(std::vector<Array>& arrays, std::span<const Sharding> stored) {
  for (size_t i = 0; i < arrays.size(); ++i) {
    const Dims order = major_to_minor(arrays[i].minor_to_major);
    const Sharding sharding = stored[i].transposed(inverse_permutation(order));
    arrays[i].type = sharding.piece_of(arrays[i].type);
    arrays[i].division = sharding.division();
  }
}

// JAX offers every donated argument when it cannot know which results will fit. As on XLA, one that
// none takes stays valid.
void keep_unused_donations(Signature& signature) {
  for (Signature::Parameter& parameter : signature.parameters) parameter.donated = false;
  for (const Signature::Result& result : signature.results) {
    if (result.aliased_parameter) signature.parameters[*result.aliased_parameter].donated = true;
  }
}

}  // namespace

graph::Module shard(graph::Module module, const Options& options) {
  Signature& signature = module.signature;
  if (const std::shared_ptr<const graph::BoundarySharding> given = module.sharding) {
    const Plan plan(
        *module.main, options.devices.partitions,
        stored_requests(signature.parameters, given->parameters, options.free_parameters),
        stored_requests(signature.results, given->results, options.free_results));
    module.main = partition(*module.main, plan, options.devices, *given->meshes);
    describe_pieces(signature.parameters, plan.parameters());
    describe_pieces(signature.results, plan.results());
    assign_donations(signature);
    keep_unused_donations(signature);
  }
  Exchanges lowered = lower_collectives(batch_reductions(module.main));
  module.main = std::move(lowered.main);
  module.sharding = nullptr;
  signature.communicates = lowered.has_any;
  return module;
}

}  // namespace pronghorn::sharding
