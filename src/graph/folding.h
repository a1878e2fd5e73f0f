#pragma once

#include <optional>
#include <span>

#include "graph/builder.h"

// The local simplifications that the builder makes. None changes a bit of any result, save NaN
// payloads. Each takes a verified node, and returns its replacement or puts it in canonical form.
namespace pronghorn::graph {

std::optional<Value> fold_elementwise(Builder& builder, Node& node);
// Views, reshapes, gathers, concatenations and pads.
std::optional<Value> fold_movement(Builder& builder, Node& node);
std::optional<Values> fold_tuple(Builder& builder, Node& node, std::span<const ArrayType> results);

// Moves constant starts into the map, and returns false if one is invalid and does not clamp.
bool fold_starts(const Builder& builder, AffineMap& map, Starts& starts, Values& operands,
                 bool clamps);

}  // namespace pronghorn::graph
