#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "plugin/compiled_program.h"

namespace pronghorn::plugin {

std::string serialize(const CompiledProgram& program);

// Refuses bytes that are damaged, or that come from another build or for another CPU. They hold
// machine code, so the checks guard against accidents only: load nothing from an untrusted source.
std::shared_ptr<const CompiledProgram> deserialize(std::string_view bytes);

}  // namespace pronghorn::plugin
