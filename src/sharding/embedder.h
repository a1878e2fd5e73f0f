#pragma once

#include <span>
#include <vector>

#include "graph/devices.h"

// Calls that only the embedder can divide, such as those of JAX's custom_partitioning. It registers
// an untyped target named "pronghorn.partition", which is called while compiling as
//
//   void partition(const char* question, void (*answer)(void*, const char*, size_t), void* state)
//
// The question's lines are the call's target, its configuration in hexadecimal, the number of its
// operands, and then each operand's and result's type and sharding in XLA's notation. The answers
// are an error message, empty on success; the program that each device is to run in place of the
// call; and the sharding in which that takes each operand and gives each result.
namespace pronghorn::sharding {

struct EmbeddersAnswer {
  graph::Region function;  // null if the call only wanted to know, and returns its operands
  std::vector<graph::Sharding> shardings;
};

bool is_for_embedder(const graph::Op& op);

// `shardings` are those that propagation found, of the operands and then the results.
EmbeddersAnswer ask_embedder(const graph::Library& call, std::span<const graph::Sharding> shardings,
                             graph::Location location, DeviceCounts devices, graph::Meshes& meshes);

// For a call inside a manual region, where nothing is divided further. It may only be asking.
void tell_embedder(const graph::Library& call);

}  // namespace pronghorn::sharding
