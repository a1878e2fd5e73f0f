#pragma once

#include <span>

#include "codegen/machine_code.h"
#include "compiler/stats.h"
#include "graph/graph.h"
#include "runtime/program.h"

namespace pronghorn {

int64_t code_bytes(std::span<const codegen::MachineCode> code);

ProgramStats measure(const graph::Function& main, const runtime::CallTable& table,
                     std::span<const codegen::MachineCode> code);

}  // namespace pronghorn
