// A serialized executable holds machine code, so every change to one must be refused. The input is
// read as one of these, and also as edits to a real one.

#include <string>

#include "outcome.h"
#include "plugin/serialization.h"

namespace pronghorn::plugin {
namespace {

constexpr std::string_view kProgram = R"(func.func @main(%x: tensor<9xf32>) -> tensor<9xf32> {
  %y = stablehlo.add %x, %x : tensor<9xf32>
  return %y : tensor<9xf32>
})";

// Each edit is a place of two bytes, how many bytes to cut there, and one byte to put there.
void load_edited(std::string_view edits) {
  static const std::string original = serialize(*CompiledProgram::compile(kProgram, ""));
  std::string bytes = original;
  for (; edits.size() >= 4; edits.remove_prefix(4)) {
    const auto number = [&](int i) { return static_cast<uint8_t>(edits[i]); };
    bytes.replace((number(0) + 256 * number(1)) % bytes.size(), number(2), 1, edits[3]);
  }
  deserialize(bytes);
  PRONGHORN_CHECK(bytes == original);
}

}  // namespace
}  // namespace pronghorn::plugin

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  pronghorn::accept_or_refuse(data, size, pronghorn::plugin::deserialize);
  return pronghorn::accept_or_refuse(data, size, pronghorn::plugin::load_edited);
}
