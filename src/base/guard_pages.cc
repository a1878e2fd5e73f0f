#include "base/guard_pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <string_view>

#include "base/error.h"
#include "base/shape.h"

namespace pronghorn {
namespace {

// Fresh pages are zero, which would hide a read of what was never written.
constexpr int kPoison = 0x7B;

std::optional<Edge> edge_from_environment() {
  const char* text = std::getenv("PRONGHORN_GUARD");
  if (text == nullptr) return std::nullopt;
  const std::string_view edge = text;
  require(edge == "start" || edge == "end", "PRONGHORN_GUARD is '{}'; use start or end", edge);
  return edge == "start" ? Edge::kStart : Edge::kEnd;
}

}  // namespace

int64_t page_bytes() { return getpagesize(); }

std::optional<Edge> guarded_edge() {
  static const std::optional<Edge> edge = edge_from_environment();
  return edge;
}

int64_t guarded_offset(int64_t bytes) {
  return guarded_edge() == Edge::kEnd ? round_up(bytes, page_bytes()) - bytes : 0;
}

std::byte* map_guarded(int64_t bytes) {
  const int64_t inner = round_up(bytes, page_bytes());
  void* mapping =
      mmap(nullptr, inner + 2 * page_bytes(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  std::byte* pages = static_cast<std::byte*>(mapping) + page_bytes();
  if (mprotect(pages, inner, PROT_READ | PROT_WRITE) != 0) {
    munmap(mapping, inner + 2 * page_bytes());
    return nullptr;
  }
  std::memset(pages, kPoison, inner);
  return pages + guarded_offset(bytes);
}

void unmap_guarded(std::byte* data, int64_t bytes) {
  munmap(data - guarded_offset(bytes) - page_bytes(),
         round_up(bytes, page_bytes()) + 2 * page_bytes());
}

void forbid_page(std::byte* page) {
  if (guarded_edge() && mprotect(page, page_bytes(), PROT_NONE) != 0) {
    fail(Code::kResourceExhausted, "PRONGHORN_GUARD has used up this process's mappings");
  }
}

}  // namespace pronghorn
