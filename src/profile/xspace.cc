#include "profile/xspace.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <protozero/pbf_writer.hpp>
#include <set>

#include "base/hash_map.h"

namespace pronghorn::profile {
namespace {

using protozero::pbf_writer;
using runtime::SourceMap;

// The field numbers of xplane.proto.
enum SpaceField : uint8_t { kPlanes = 1 };
enum PlaneField : uint8_t { kPlaneName = 2, kLines, kEventMetadata, kStatMetadata };
enum LineField : uint8_t { kLineId = 1, kLineName, kTimestampNs, kEvents };
enum EventField : uint8_t { kEventKind = 1, kOffsetPs, kDurationPs };
enum MetadataField : uint8_t { kId = 1, kName, kEventStats = 5 };
enum StatField : uint8_t { kStatKind = 1, kInteger = 4, kText };
enum MapField : uint8_t { kKey = 1, kValue };

// Viewers show the host's plane, and those whose names start like this.
constexpr std::string_view kPlane = "/device:CUSTOM:0 Pronghorn";

enum Stat : uint8_t { kModule = 1, kSource, kScopes, kFlops, kBytes };
constexpr std::array kStatNames = {"hlo_module", "source", "scopes", "flops", "bytes_accessed"};

// Protobuf refuses a whole message for one string that is not UTF-8, as a file's name may not be.
std::string printable(std::string text) {
  const auto is_continuation = [&](size_t i) {
    return i < text.size() && (text[i] & 0xC0) == 0x80;
  };
  for (size_t i = 0; i < text.size(); ++i) {
    const int length = std::countl_one(static_cast<uint8_t>(text[i]));
    size_t end = i + 1;
    while (length > 1 && end < i + length && is_continuation(end)) ++end;
    if (length > 1 && length <= 4 && end == i + length) {
      i = end - 1;
    } else if (length != 0) {
      text[i] = '?';
    }
  }
  return text;
}

int64_t nanoseconds(Trace::Time::duration time) { return std::chrono::nanoseconds(time).count(); }

using Scopes = std::set<std::string_view>;

// For each step, the scopes of its operations and of the steps that are written out inside it.
std::vector<Scopes> scopes_of_steps(const SourceMap& sources) {
  std::vector<Scopes> scopes(sources.steps.size());
  for (const SourceMap::Step& step : sources.steps) {
    const auto add = [&](uint32_t location) {
      const std::string& scope = sources.locations[location].scope;
      if (!scope.empty()) scopes[step.counter].insert(scope);
    };
    add(step.location);
    std::ranges::for_each(step.fused_locations, add);
  }
  return scopes;
}

class PlaneWriter {
 public:
  PlaneWriter(pbf_writer& plane, Trace::Time start) : plane_(plane), start_(start) {
    plane_.add_string(kPlaneName, kPlane.data(), kPlane.size());
    for (size_t i = 0; i < kStatNames.size(); ++i) {
      add_metadata(kStatMetadata, static_cast<int64_t>(i + 1), kStatNames[i], [](pbf_writer&) {});
    }
  }

  void add(const Trace::Thread& thread) {
    std::vector<Trace::Event> events = thread.events;
    std::ranges::sort(events, [](const Trace::Event& a, const Trace::Event& b) {
      return std::pair(a.start, b.end) < std::pair(b.start, a.end);
    });
    for (const Trace::Event& event : events) declare(event);
    pbf_writer line(plane_, kLines);
    line.add_int64(kLineId, thread.id);
    line.add_string(kLineName, fmt::format("Pronghorn thread {}", thread.id));
    line.add_int64(kTimestampNs, nanoseconds(start_.time_since_epoch()));
    for (const Trace::Event& event : events) {
      pbf_writer message(line, kEvents);
      message.add_int64(kEventKind, kinds_.at({event.sources, event.step}));
      message.add_int64(kOffsetPs, 1000 * nanoseconds(event.start - start_));
      message.add_int64(kDurationPs, 1000 * nanoseconds(event.end - event.start));
    }
  }

 private:
  void add_metadata(PlaneField map, int64_t id, const std::string& name, const auto& add_more) {
    pbf_writer entry(plane_, map);
    entry.add_int64(kKey, id);
    pbf_writer metadata(entry, kValue);
    metadata.add_int64(kId, id);
    metadata.add_string(kName, printable(name));
    add_more(metadata);
  }

  void declare(const Trace::Event& event) {
    const auto [kind, is_new] = kinds_.try_emplace({event.sources, event.step}, kinds_.size() + 1);
    if (!is_new) return;
    const SourceMap& sources = *event.sources;
    const SourceMap::Step& step = sources.steps[event.step];
    const std::string name = event.is_whole_program ? sources.name : sources.name_of(step);
    if (!scopes_.contains(&sources)) scopes_[&sources] = scopes_of_steps(sources);
    const Scopes& scopes = scopes_[&sources][event.step];
    add_metadata(kEventMetadata, kind->second, name, [&](pbf_writer& metadata) {
      const auto stat = [&](Stat which) {
        pbf_writer message(metadata, kEventStats);
        message.add_int64(kStatKind, which);
        return message;
      };
      stat(kModule).add_string(kText, printable(sources.name));
      if (step.location != 0) {
        stat(kSource).add_string(kText, printable(sources.locations[step.location].line));
      }
      if (!scopes.empty()) {
        stat(kScopes).add_string(kText, printable(fmt::to_string(fmt::join(scopes, "; "))));
      }
      if (step.flops > 0) stat(kFlops).add_int64(kInteger, static_cast<int64_t>(step.flops));
      if (step.bytes > 0) stat(kBytes).add_int64(kInteger, static_cast<int64_t>(step.bytes));
    });
  }

  pbf_writer& plane_;
  Trace::Time start_;
  HashMap<std::pair<const SourceMap*, uint32_t>, int64_t> kinds_;
  HashMap<const SourceMap*, std::vector<Scopes>> scopes_;
};

}  // namespace

std::string to_xspace(const Trace& trace) {
  std::string bytes;
  if (trace.threads.empty()) return bytes;
  {
    pbf_writer space(bytes);
    pbf_writer plane(space, kPlanes);
    PlaneWriter writer(plane, trace.start);
    for (const Trace::Thread& thread : trace.threads) writer.add(thread);
  }
  return bytes;
}

}  // namespace pronghorn::profile
