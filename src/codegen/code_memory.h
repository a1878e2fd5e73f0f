#pragma once

#include <cstddef>

namespace pronghorn::codegen {

// Whole pages for machine code, cut from large slabs. Neighbours with equal permissions are one
// mapping to the kernel, so thousands of executables stay far below its limit on mappings.
class CodePages {
 public:
  // Writable, and not executable.
  explicit CodePages(size_t bytes);
  CodePages(const CodePages&) = delete;
  CodePages& operator=(const CodePages&) = delete;
  ~CodePages();

  std::byte* data() const { return data_; }
  size_t size() const { return size_; }
  // Executable, and never writable again.
  void seal();

 private:
  size_t size_;
  std::byte* data_;
};

}  // namespace pronghorn::codegen
