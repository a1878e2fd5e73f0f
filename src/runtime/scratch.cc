#include "runtime/scratch.h"

#include <sys/mman.h>

#include <cstdlib>
#include <memory>

#include "base/error.h"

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

ThreadMemory& thread_memory() {
  thread_local ThreadMemory memory;
  return memory;
}

}  // namespace

Scratch::Scratch(int64_t bytes) {
  ThreadMemory& memory = thread_memory();
  if (bytes > kThreadBytes || memory.is_lent) {
    own_ = Allocation(bytes);
    data_ = own_.data();
  } else {
    memory.is_lent = true;
    data_ = memory.data.get();
  }
}

Scratch::~Scratch() {
  if (own_.data() == nullptr) thread_memory().is_lent = false;
}

}  // namespace pronghorn::runtime
