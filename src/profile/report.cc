#include "profile/report.h"

#include <nlohmann/json.hpp>

#include "profile/sampler.h"
#include "runtime/allocator.h"

namespace pronghorn::profile {
namespace {

using nlohmann::json;
using runtime::SourceMap;

json describe(const SourceMap::Step& step, const ProgramProfile::StepTime& time, bool is_in_tile) {
  json lines = json::array();
  for (const auto& [location, seconds] : time.lines) lines.push_back({location, seconds});
  json stored = json::array();
  for (const auto& [type, location, reason] : step.stored) {
    stored.push_back({{"type", to_string(type)},
                      {"bytes", type.bytes()},
                      {"location", location},
                      {"reason", reason}});
  }
  return {{"label", step.label},     {"location", step.location}, {"flops", step.flops},
          {"bytes", step.bytes},     {"runs", time.runs},         {"is_in_tile", is_in_tile},
          {"samples", time.samples}, {"lines", std::move(lines)}, {"stored", std::move(stored)}};
}

json describe(const ProgramProfile& program) {
  const std::vector<ProgramProfile::StepTime> times = program.apportion();
  json steps = json::array();
  for (size_t i = 0, end_of_tiles = 0; i < times.size(); ++i) {
    const SourceMap::Step& step = program.sources().steps[i];
    if (!times[i].lines.empty()) steps.push_back(describe(step, times[i], i < end_of_tiles));
    end_of_tiles = std::max(end_of_tiles, i + 1 + step.steps_in_tiles);
  }
  json lines = json::array();
  for (const SourceLocation& location : program.sources().locations) lines.push_back(location.line);
  const std::chrono::duration<double> loaded_at = program.load_time().time_since_epoch();
  return {{"name", program.sources().name},
          {"loaded_at", loaded_at.count()},
          {"runs", program.runs()},
          {"seconds", program.seconds()},
          {"scratch_bytes", program.arena_bytes()},
          {"locations", std::move(lines)},
          {"steps", std::move(steps)}};
}

}  // namespace

json report() {
  json programs = json::array();
  for (const ProgramProfile* program : sampled_programs()) programs.push_back(describe(*program));
  return {{"programs", std::move(programs)},
          {"peak_bytes", runtime::memory_stats().peak_bytes_in_use}};
}

}  // namespace pronghorn::profile
