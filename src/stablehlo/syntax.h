#pragma once

#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "base/source_location.h"
#include "stablehlo/attribute.h"
#include "stablehlo/type.h"

// A program as it was written: a tree of named operations, independent of its encoding. Names and
// constants point into the input, which must outlive the tree.
namespace pronghorn::stablehlo {

// Values are numbered across the whole program.
using ValueId = uint32_t;
struct ValueRange {
  ValueId first = 0;
  uint32_t count = 0;
};

struct Block;

struct Operation {
  // With its dialect, as in "stablehlo.add". Functions, calls and returns count as StableHLO's.
  std::string_view name;
  uint32_t location = 0;  // in Program::locations
  absl::InlinedVector<ValueId, 4> operands;
  ValueRange results;
  Dictionary attributes;
  std::vector<Block> regions;
};

struct Block {
  ValueRange arguments;
  std::vector<Operation> operations;
};

struct Program {
  // The numbers of the next values to be given types. Throws if there would be too many.
  ValueRange next_values(size_t count) const;

  Operation module;
  std::vector<const Type*> value_types;
  std::vector<SourceLocation> locations = {{}};

  // What the tree points to.
  std::deque<Type> types;
  std::deque<Attribute> attributes;
  std::deque<std::string> strings;
};

// A constant from the bytes that MLIR stores, in which booleans may be packed.
Elements stored_elements(const Type& type, std::string_view data, Program& program);

}  // namespace pronghorn::stablehlo
