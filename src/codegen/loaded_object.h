#pragma once

#include <optional>
#include <span>
#include <string>

#include "base/hash_map.h"
#include "codegen/code_memory.h"
#include "runtime/program.h"

namespace pronghorn::codegen {

// An object file, linked against the runtime and the maths library and mapped for execution.
class LoadedObject {
 public:
  explicit LoadedObject(std::string file);

  const std::string& file() const { return file_; }
  runtime::Entry entry(const std::string& symbol) const;
  // The function's bytes, with any padding that follows them.
  std::span<const std::byte> extent(const std::string& symbol) const;

 private:
  std::string file_;
  std::optional<CodePages> pages_;
  HashMap<std::string, runtime::Entry> entries_;
};

}  // namespace pronghorn::codegen
