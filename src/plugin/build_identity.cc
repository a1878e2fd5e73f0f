#include "plugin/build_identity.h"

#include <dlfcn.h>
#include <link.h>
#include <xxhash.h>

#include <span>

#include "base/error.h"
#include "base/shape.h"
#include "base/target.h"

namespace pronghorn::plugin {
namespace {

// The hash of this library's contents that the linker left in a note.
std::string_view linker_build_id() {
  Dl_info library;
  PRONGHORN_CHECK(dladdr(reinterpret_cast<void*>(&linker_build_id), &library) != 0);
  const auto* base = static_cast<const char*>(library.dli_fbase);
  const auto& file = *reinterpret_cast<const ElfW(Ehdr)*>(base);
  const auto* segments = reinterpret_cast<const ElfW(Phdr)*>(base + file.e_phoff);
  for (const ElfW(Phdr) & segment : std::span(segments, file.e_phnum)) {
    if (segment.p_type != PT_NOTE) continue;
    const char* next = base + segment.p_vaddr;
    for (const char* end = next + segment.p_memsz; next < end;) {
      const auto& note = *reinterpret_cast<const ElfW(Nhdr)*>(next);
      const char* contents = next + sizeof(note) + round_up(note.n_namesz, 4);
      if (note.n_type == NT_GNU_BUILD_ID) return {contents, note.n_descsz};
      next = contents + round_up(note.n_descsz, 4);
    }
  }
  PRONGHORN_UNREACHABLE();
}

}  // namespace

const std::string& build_identity() {
  static const auto& identity =
      *new std::string(fmt::format("pronghorn {} (build {:.16}, {})", PRONGHORN_VERSION,
                                   fingerprint_of(linker_build_id()), host_target().name));
  return identity;
}

std::string fingerprint_of(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace pronghorn::plugin
