#include "standalone/image.h"

#include <sstream>

#include "maths/library.h"
#include "runtime/archive.h"

namespace cereal {

PRONGHORN_FIELDS(standalone::Manifest, isa, inputs, outputs, table, constant_bytes)
PRONGHORN_FIELDS(standalone::Manifest::Array, bytes, alignment, overwritten_input)

}  // namespace cereal

namespace pronghorn::standalone {

std::string Manifest::save() const {
  std::ostringstream stream;
  cereal::BinaryOutputArchive{stream}(*this);
  return std::move(stream).str();
}

Manifest Manifest::load(std::string_view bytes) {
  Manifest manifest{};
  std::istringstream stream{std::string(bytes)};
  cereal::BinaryInputArchive{stream}(manifest);
  return manifest;
}

void* import_address(std::string_view symbol) {
  if (symbol == "pronghorn_launch") return reinterpret_cast<void*>(runtime::pronghorn_launch);
  if (symbol == "pronghorn_attend") return reinterpret_cast<void*>(runtime::pronghorn_attend);
  return maths::library_address(symbol);
}

}  // namespace pronghorn::standalone
