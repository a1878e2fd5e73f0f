// The attributes of Shardy's dialect and StableHLO's meshes, as dictionaries with the same fields.

#include <utility>

#include "stablehlo/bytecode/codes.h"
#include "stablehlo/bytecode/decoder.h"

namespace pronghorn::stablehlo::bytecode {
namespace {

void add_entries(const Attribute& part, Dictionary& fields) {
  for (const auto& [name, value] : part.as<Dictionary>("sub-axis").entries()) {
    fields.add(name, *value);
  }
}

}  // namespace

Attribute Decoder::mesh_attribute(VhloAttribute code, Cursor& cursor) {
  Dictionary fields;
  const auto add_attribute = [&](std::string_view name) {
    fields.add(name, attribute(cursor.varint()));
  };
  const auto add_integer = [&](std::string_view name) {
    const Scalar value = Scalar::of_int(DType::kS64, cursor.signed_varint());
    fields.add(name, program_.attributes.emplace_back(Attribute{value}));
  };
  switch (code) {
    case VhloAttribute::kSubAxis:
      add_integer("pre_size");
      add_integer("size");
      break;
    case VhloAttribute::kAxisReference:
      add_attribute("name");
      if (cursor.varint() != 0) add_entries(attribute(cursor.varint()), fields);
      break;
    case VhloAttribute::kMeshGroups:
      add_attribute("mesh");
      add_attribute("axes");
      break;
    case VhloAttribute::kMeshAxis:
      add_attribute("name");
      add_integer("size");
      break;
    case VhloAttribute::kMesh:
      add_attribute("axes");
      if (const auto [index, has_ids] = cursor.flagged(); has_ids) {
        fields.add("device_ids", attribute(index));
      }
      break;
    default: return {};
  }
  return {std::move(fields)};
}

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
        add_entries(attribute(index), fields);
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
