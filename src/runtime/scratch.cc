#include "runtime/scratch.h"

#include <sys/mman.h>

#include <cstdlib>
#include <memory>

#include "base/error.h"
#include "base/guard_pages.h"
#include "base/shape.h"

namespace pronghorn::runtime {
namespace {

// One huge page: being physically contiguous, it spreads evenly over the sets of the L2 cache.
constexpr int64_t kThreadBytes = 2 << 20;

struct ThreadMemory {
  ThreadMemory() {
    if (!data) fail(Code::kResourceExhausted, "Out of memory for a thread's working space");
    madvise(data.get(), kThreadBytes, MADV_HUGEPAGE);
  }

  std::unique_ptr<std::byte, decltype(&std::free)> data{
      static_cast<std::byte*>(std::aligned_alloc(kThreadBytes, kThreadBytes)), std::free};
  bool is_lent = false;
};

}  // namespace

Scratch::Scratch(int64_t bytes) {
  thread_local ThreadMemory memory;
  if (bytes > kThreadBytes || memory.is_lent || guarded_edge()) {
    own_ = Allocation(round_up(bytes, kAlignment));
    data_ = own_.data();
  } else {
    memory.is_lent = true;
    is_lent_ = &memory.is_lent;
    data_ = memory.data.get();
  }
}

Scratch::~Scratch() {
  if (is_lent_ != nullptr) *is_lent_ = false;
}

}  // namespace pronghorn::runtime
