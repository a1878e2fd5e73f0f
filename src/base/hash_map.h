#pragma once

#include <absl/hash/hash.h>

#include <unordered_map>
#include <unordered_set>

// Abseil's own tables are left corrupt when an allocation fails, so only its hashing is used.
namespace pronghorn {

template <typename Key, typename Value>
using HashMap = std::unordered_map<Key, Value, absl::Hash<Key>>;

template <typename Key>
using HashSet = std::unordered_set<Key, absl::Hash<Key>>;

}  // namespace pronghorn
