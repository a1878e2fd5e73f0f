#pragma once

#include <string_view>
#include <vector>

#include "base/signature.h"
#include "base/target.h"
#include "codegen/machine_code.h"
#include "compiler/stats.h"
#include "graph/graph.h"
#include "runtime/program.h"
#include "schedule/lower.h"
#include "sharding/options.h"

namespace pronghorn {

// Everything that compiling makes.
struct Compiled {
  Signature signature;
  ProgramStats stats;
  runtime::CallTable table;
  std::vector<codegen::MachineCode> code;  // by function
};

// What code generation starts from.
struct LoweredProgram {
  graph::Module module;
  schedule::Lowered lowered;
};

// Runs every stage before code generation, in order. Throws Error.
LoweredProgram lower_program(std::string_view stablehlo, const Target& target,
                             const sharding::Options& sharding = {});

// Runs every stage, in order. Throws Error.
Compiled run_pipeline(std::string_view stablehlo, const Target& target,
                      const sharding::Options& sharding = {});

}  // namespace pronghorn
