// The attributes of Shardy's dialect, as dictionaries with the fields of their text.

#include <utility>

#include "stablehlo/bytecode/codes.h"
#include "stablehlo/bytecode/decoder.h"

namespace pronghorn::stablehlo::bytecode {

Attribute Decoder::shardy_attribute(Cursor cursor) {
  using enum ShardyAttribute;
  Dictionary fields;
  const auto keep = [&](Attribute value) -> const Attribute& {
    return program_.attributes.emplace_back(std::move(value));
  };
  const auto integer = [&] {
    return Attribute{Scalar::of_int(DType::kS64, cursor.signed_varint())};
  };
  const auto add_name = [&] {
    fields.add("name", keep({lookup(container_.strings, cursor.varint())}));
  };
  const auto add_list = [&](std::string_view name) { fields.add(name, keep({list(cursor)})); };

  switch (const auto code = static_cast<ShardyAttribute>(cursor.varint())) {
    case kManualAxes:
    case kShardings:
    case kUnreducedShardings:
    case kArrayFactors: return {list(cursor)};
    case kAxisFactors: return {integers(cursor)};
    case kMeshAxis:
      add_name();
      fields.add("size", keep(integer()));
      break;
    case kMesh:
      add_list("axes");
      fields.add("device_ids", keep({integers(cursor)}));
      break;
    case kSubAxis:
      fields.add("pre_size", keep(integer()));
      fields.add("size", keep(integer()));
      break;
    case kAxisReference:
      add_name();
      if (const auto [index, is_part] = cursor.flagged(); is_part) {
        for (const auto& [name, value] : attribute(index).as<Dictionary>("sub-axis").entries()) {
          fields.add(name, *value);
        }
      }
      break;
    case kDimensionSharding:
      add_list("axes");
      fields.add("is_closed", keep({Scalar{DType::kBool, cursor.byte() != 0 ? 1U : 0U}}));
      break;
    case kSharding:
    case kUnreducedSharding:
      fields.add("mesh", attribute(cursor.varint()));
      add_list("dimensions");
      add_list("replicated");
      if (code == kUnreducedSharding) add_list("unreduced");
      break;
    case kShardingRule:
      fields.add("sizes", keep({integers(cursor)}));
      add_list("operands");
      add_list("results");
      for (std::string_view name : {"reduction", "replicated", "permuted"}) {
        fields.add(name, keep({integers(cursor)}));
      }
      break;
    default: return {};
  }
  return {std::move(fields)};
}

}  // namespace pronghorn::stablehlo::bytecode
