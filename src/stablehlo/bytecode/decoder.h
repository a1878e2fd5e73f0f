#pragma once

#include <cstdint>
#include <vector>

#include "stablehlo/bytecode/codes.h"
#include "stablehlo/bytecode/container.h"
#include "stablehlo/syntax.h"

namespace pronghorn::stablehlo::bytecode {

// Decodes each attribute and type into the program when it is first used.
class Decoder {
 public:
  Decoder(const Container& container, Program& program);

  const Attribute& attribute(uint64_t index);
  const Type& type(uint64_t index);

 private:
  Attribute builtin_attribute(Cursor cursor);
  Attribute vhlo_attribute(Cursor cursor);
  Attribute mesh_attribute(VhloAttribute code, Cursor& cursor);
  Attribute shardy_attribute(Cursor cursor);
  Type vhlo_type(Cursor cursor);

  Attribute::List list(Cursor& cursor);
  Dictionary dictionary(Cursor& cursor);
  Attribute number(Cursor& cursor);
  Attribute elements(Cursor& cursor);
  Attribute::List integers(Cursor& cursor);
  Dictionary alias(Cursor& cursor);
  Type tensor(Cursor& cursor, const Dims& bounds = {});
  Type quantized(Cursor& cursor, bool is_per_axis);

  const Container& container_;
  Program& program_;
  std::vector<const Attribute*> attributes_;
  std::vector<const Type*> types_;
  int depth_ = 0;
};

}  // namespace pronghorn::stablehlo::bytecode
