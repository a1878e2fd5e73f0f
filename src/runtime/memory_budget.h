#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace pronghorn::runtime {

// Decides whether the process may have more memory. Linux grants nearly any request, and kills the
// process later if it cannot keep its word, so the asking has to be done here.
class MemoryBudget {
 public:
  // The kernel is asked once for this much growth, which takes far longer to touch than to ask
  // about. Twice as much is left free, for the next step and for the rest of the process.
  static constexpr int64_t kStep = 32 << 20;

  // PRONGHORN_MEMORY_LIMIT, if it is set, replaces all that the kernel says.
  MemoryBudget();

  int64_t limit() const { return limit_; }
  bool admits_growth(int64_t bytes);

  // These throw RESOURCE_EXHAUSTED.
  void require_within_limit(int64_t bytes, int64_t in_use) const {
    if (bytes > limit_ - in_use) refuse_past_limit(bytes, in_use);
  }
  void require_available(int64_t bytes, int64_t cached) const;

 private:
  [[noreturn]] void refuse_past_limit(int64_t bytes, int64_t in_use) const;
  int64_t available() const;

  int64_t limit_;
  bool is_stated_;
  int64_t unasked_growth_ = 0;
};

[[noreturn]] void refuse_memory(int64_t bytes, std::string_view reason);

// As in `1.5 GiB`.
std::string size_text(int64_t bytes);

}  // namespace pronghorn::runtime
