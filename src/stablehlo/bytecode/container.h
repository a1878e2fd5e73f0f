#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "stablehlo/bytecode/cursor.h"

namespace pronghorn::stablehlo::bytecode {

enum class Dialect : uint8_t { kBuiltin, kVhlo, kShardy, kOther };

// An attribute or a type that has not been decoded.
struct Entry {
  Dialect dialect = Dialect::kOther;  // also of an entry that is written as text
  std::string_view bytes;
};

struct OpName {
  std::string_view dialect;
  std::string_view name;
};

// The sections of an MLIR bytecode file, split into the tables that its operations index.
struct Container {
  explicit Container(std::string_view bytes);

  // The contents of the section at the cursor, which holds the regions of an isolated operation.
  std::string_view nested_section(Cursor& cursor) const;

  std::string_view file;
  std::vector<std::string_view> strings;
  std::vector<OpName> op_names;
  std::vector<Entry> attributes;
  std::vector<Entry> types;
  std::vector<std::string_view> properties;
  std::string_view operations;
};

}  // namespace pronghorn::stablehlo::bytecode
