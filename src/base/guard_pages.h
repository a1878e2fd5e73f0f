#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

// PRONGHORN_GUARD puts every buffer against a page that cannot be touched, so that code which reads
// or writes one byte too many crashes at once. It is for tests: each buffer costs system calls.
namespace pronghorn {

// AArch64 kernels have pages of 4, 16 or 64 KB.
int64_t page_bytes();

// Only one edge of a buffer can lie on a page boundary.
enum class Edge : uint8_t { kStart, kEnd };

// Nothing, unless the setting is on.
std::optional<Edge> guarded_edge();

// How far into whole pages a buffer starts, so that its guarded edge is on theirs.
int64_t guarded_offset(int64_t bytes);

// Memory between two guard pages, or null. It is aligned only as far as `bytes` is.
std::byte* map_guarded(int64_t bytes);
void unmap_guarded(std::byte* data, int64_t bytes);
// Makes a guard of a page inside such memory. Without the setting it does nothing, since a program
// that was compiled with guards may be loaded in another process.
void forbid_page(std::byte* page);

}  // namespace pronghorn
