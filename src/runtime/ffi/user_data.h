#pragma once

#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <memory>
#include <utility>

#include "base/error.h"

namespace pronghorn::runtime {

class CustomOptions;

// What a caller lends to the foreign handlers of one run: objects by type id, and options.
class UserData {
 public:
  void add(int64_t type_id, void* object) {
    if (find(type_id) != nullptr) {
      fail(Code::kAlreadyExists, "the execute context already has data of type {}", type_id);
    }
    objects_.emplace_back(type_id, object);
  }

  // Null if there is none.
  void* find(int64_t type_id) const {
    for (const auto& [id, object] : objects_) {
      if (id == type_id) return object;
    }
    return nullptr;
  }

  std::shared_ptr<const CustomOptions> options;  // null if there are none

 private:
  absl::InlinedVector<std::pair<int64_t, void*>, 2> objects_;
};

}  // namespace pronghorn::runtime
