#include "stablehlo/bytecode/locations.h"

#include "stablehlo/bytecode/codes.h"
#include "stablehlo/limits.h"

namespace pronghorn::stablehlo::bytecode {

Locations::Locations(const Container& container, std::vector<SourceLocation>& table)
    : container_(container), table_(table), frames_(container.attributes.size()) {}

uint32_t Locations::resolve(uint64_t attribute) {
  const SourceFrame best = best_frame(attribute, 0);
  if (best.origin == SourceFrame::Origin::kUnknown) return 0;
  const auto [entry, is_new] =
      indices_.try_emplace({best.file.data(), best.line, best.scope}, table_.size());
  if (is_new)
    table_.push_back({fmt::format("{}:{}", best.file, best.line), std::string(best.scope)});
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
    case BuiltinAttribute::kNamedLocation: {
      SourceFrame named = SourceFrame::named(text(cursor.varint()));
      named.consider(best_of(1));
      return named;
    }
    case BuiltinAttribute::kPointLocation: {
      const std::string_view file = text(cursor.varint());
      return SourceFrame::at(file, static_cast<int64_t>(cursor.varint()));
    }
    case BuiltinAttribute::kRangeLocation: {
      const std::string_view file = text(cursor.varint());
      return SourceFrame::at(file, cursor.count() > 0 ? static_cast<int64_t>(cursor.varint()) : 0);
    }
    default: return {};
  }
}

std::string_view Locations::text(uint64_t attribute) const {
  Cursor cursor(lookup(container_.attributes, attribute).bytes);
  if (static_cast<BuiltinAttribute>(cursor.varint()) != BuiltinAttribute::kString) {
    malformed("a location's name or file is not a string");
  }
  return lookup(container_.strings, cursor.varint());
}

}  // namespace pronghorn::stablehlo::bytecode
