#include "stablehlo/bytecode/locations.h"

#include "stablehlo/bytecode/codes.h"
#include "stablehlo/limits.h"

namespace pronghorn::stablehlo::bytecode {

Locations::Locations(const Container& container, std::vector<std::string>& lines)
    : container_(container), lines_(lines), frames_(container.attributes.size()) {}

uint32_t Locations::resolve(uint64_t attribute) {
  const SourceFrame best = best_frame(attribute, 0);
  if (best.origin == SourceFrame::Origin::kUnknown) return 0;
  const auto [entry, is_new] =
      line_indices_.try_emplace({best.file.data(), best.line}, lines_.size());
  if (is_new) lines_.push_back(fmt::format("{}:{}", best.file, best.line));
  return entry->second;
}

SourceFrame Locations::best_frame(uint64_t attribute, int depth) {
  std::optional<SourceFrame>& known = lookup(frames_, attribute);
  if (known) return *known;
  // A traceback may be deeper than the limit without being wrong, so it is only cut short.
  known = SourceFrame();
  const auto [dialect, bytes] = container_.attributes[attribute];
  if (dialect == Dialect::kBuiltin && depth < kMaxNesting) known = decode(Cursor(bytes), depth + 1);
  return *known;
}

SourceFrame Locations::decode(Cursor cursor, int depth) {
  const auto best_of = [&](size_t count) {
    SourceFrame best;
    for (; count > 0 && best.origin != SourceFrame::Origin::kUser; --count) {
      best.consider(best_frame(cursor.varint(), depth));
    }
    return best;
  };
  switch (static_cast<BuiltinAttribute>(cursor.varint())) {
    case BuiltinAttribute::kCallSiteLocation: return best_of(2);  // callee, then caller
    case BuiltinAttribute::kFusedLocation:
    case BuiltinAttribute::kAnnotatedFusedLocation: return best_of(cursor.count());
    case BuiltinAttribute::kNamedLocation: cursor.varint(); return best_of(1);
    case BuiltinAttribute::kPointLocation: {
      const uint64_t file = cursor.varint();
      return frame(file, cursor.varint());
    }
    case BuiltinAttribute::kRangeLocation: {
      const uint64_t file = cursor.varint();
      return frame(file, cursor.count() > 0 ? cursor.varint() : 0);
    }
    default: return {};
  }
}

SourceFrame Locations::frame(uint64_t file_attribute, uint64_t line) const {
  Cursor cursor(lookup(container_.attributes, file_attribute).bytes);
  if (static_cast<BuiltinAttribute>(cursor.varint()) != BuiltinAttribute::kString) {
    malformed("a location's file name is not a string");
  }
  return SourceFrame::at(lookup(container_.strings, cursor.varint()), static_cast<int64_t>(line));
}

}  // namespace pronghorn::stablehlo::bytecode
