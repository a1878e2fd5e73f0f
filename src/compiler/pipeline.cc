#include "compiler/pipeline.h"

#include <fmt/core.h>

#include "codegen/line_table.h"
#include "compiler/measure.h"
#include "compiler/trace.h"
#include "graph/printer.h"
#include "schedule/scheduler.h"
#include "schedule/tiling/tiling.h"
#include "sharding/shard.h"
#include "stablehlo/reader.h"
#include "transform/control_flow.h"
#include "transform/counted_loop.h"
#include "transform/decompose.h"
#include "transform/inline.h"
#include "transform/look_ahead.h"
#include "transform/pair_loops.h"
#include "transform/select_forms.h"
#include "transform/split_reductions.h"

namespace pronghorn {

LoweredProgram lower_program(std::string_view stablehlo, const Target& target,
                             const sharding::Options& sharding) {
  using namespace transform;
  const Trace trace;
  graph::Module module = trace.run(
      "read", [&] { return stablehlo::read_module(stablehlo, sharding.devices); },
      [](const graph::Module& read) { return to_string(*read.main); });
  const auto apply = [&](std::string_view name, const auto& pass) {
    module.main = trace.run(
        name, [&] { return pass(module.main); },
        [](const graph::Region& main) { return to_string(*main); });
  };
  const auto optimise = [&](std::string_view name, const auto& pass) {
    if (trace.is_enabled(name)) apply(name, pass);
  };

  optimise("inline", inline_calls);
  if (sharding.devices.total() > 1) {
    apply("shard", [&](const auto&) { return (module = shard(std::move(module), sharding)).main; });
  }
  apply("decompose", decompose);
  optimise("control_flow", simplify_control_flow);
  optimise("counted_loops", exploit_counted_loops);
  optimise("look_ahead", look_ahead);
  apply("forms", [&](const auto& main) { return select_forms(main, trace.is_enabled("forms")); });
  optimise("tile", schedule::form_tiles);
  optimise("split_reductions", split_reductions);
  optimise("pair_loops", pair_loops);

  const schedule::Options options{trace.is_enabled("fusion"), trace.is_enabled("in_place"),
                                  trace.is_enabled("repack")};
  const auto plan = trace.run(
      "schedule", [&] { return schedule::schedule(module, target, options); },
      [](const auto& main) { return to_string(*main); });
  schedule::Lowered lowered = trace.run(
      "lower",
      [&] { return schedule::lower(*plan, target, {module.signature.name, module.locations}); },
      [](const schedule::Lowered& result) { return to_string(result); });
  return {std::move(module), std::move(lowered)};
}

Compiled run_pipeline(std::string_view stablehlo, const Target& target,
                      const sharding::Options& sharding) {
  LoweredProgram program = lower_program(stablehlo, target, sharding);
  graph::Module& module = program.module;
  schedule::Lowered& lowered = program.lowered;
  std::vector<codegen::MachineCode> code = Trace().run(
      "generate", [&] { return codegen::generate(lowered.functions, target); },
      [](const auto& all) { return fmt::format("{} bytes of objects", code_bytes(all)); });
  lowered.table.sources->stretches = codegen::find_stretches(lowered.functions, code);

  const ProgramStats stats = measure(*module.main, lowered.table, code);
  return {std::move(module.signature), stats, std::move(lowered.table), std::move(code)};
}

}  // namespace pronghorn
