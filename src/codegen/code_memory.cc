#include "codegen/code_memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <mutex>
#include <new>

#include "base/error.h"
#include "base/fork.h"
#include "base/free_list.h"
#include "base/shape.h"

namespace pronghorn::codegen {
namespace {

// Holds some hundreds of executables, so that they take few of the process's mappings.
constexpr int64_t kSlabBytes = int64_t{4} << 20;
// Free pages stay executable, like their neighbours, and hold zeros.
constexpr int kSealed = PROT_READ | PROT_EXEC;

ProcessMutex slabs_mutex;

FreeList& free_pages() {
  static auto* const instance = new FreeList;  // code may be freed during exit
  return *instance;
}

void protect(std::byte* data, size_t size, int permissions) {
  if (mprotect(data, size, permissions) != 0) {
    fail(Code::kResourceExhausted, "cannot change the permissions of {} bytes of code", size);
  }
}

std::byte* take_pages(int64_t bytes) {
  const std::scoped_lock lock(slabs_mutex);
  while (true) {
    if (const auto start = free_pages().take(bytes)) return reinterpret_cast<std::byte*>(*start);
    const int64_t size = std::max(bytes, kSlabBytes);
    void* slab = mmap(nullptr, size, kSealed, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (slab == MAP_FAILED) fail(Code::kResourceExhausted, "no memory for {} bytes of code", bytes);
    free_pages().give(reinterpret_cast<intptr_t>(slab), size);
  }
}

}  // namespace

CodePages::CodePages(size_t bytes)
    : size_(round_up(std::max<int64_t>(bytes, 1), getpagesize())), data_(take_pages(size_)) {
  protect(data_, size_, PROT_READ | PROT_WRITE);
}

CodePages::~CodePages() {
  madvise(data_, size_, MADV_DONTNEED);
  const std::scoped_lock lock(slabs_mutex);
  try {
    free_pages().give(reinterpret_cast<intptr_t>(data_), size_);
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch)
    // Only the addresses are lost.
  }
}

void CodePages::seal() {
  protect(data_, size_, kSealed);
  __builtin___clear_cache(reinterpret_cast<char*>(data_), reinterpret_cast<char*>(data_ + size_));
}

}  // namespace pronghorn::codegen
