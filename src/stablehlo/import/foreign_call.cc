#include "stablehlo/import/foreign_call.h"

#include <algorithm>

#include "base/overloaded.h"
#include "stablehlo/import/layout.h"
#include "stablehlo/import/shardings.h"
#include "stablehlo/limits.h"

namespace pronghorn::stablehlo {
namespace {

using runtime::ForeignSpec;
using Numbers = runtime::Attribute::Numbers;

constexpr int kTypedFfi = 4;

// Copies attributes out of the program, for a handler to read when it runs.
class AttributeCopier {
 public:
  runtime::Attribute::Dictionary copy(const Dictionary& dictionary, int depth = 0) {
    entries_ += std::ssize(dictionary.entries());
    require(depth <= kMaxNesting && entries_ <= kMaxLeaves, "it has too many attributes");
    runtime::Attribute::Dictionary copies;
    for (const Dictionary::Entry& entry : dictionary.entries()) {
      using Value = decltype(runtime::Attribute::value);
      const Overloaded copy_value{
          [&](Scalar number) -> Value { return scalar(number); },
          [&](std::string_view text) -> Value { return std::string(text); },
          [&](const Elements& elements) -> Value { return array(elements); },
          [&](const Dictionary& inner) -> Value { return copy(inner, depth + 1); },
          [&](const auto&) -> Value {
            fail(Code::kInvalidArgument,
                 "attribute '{}' is not a number, an array, a string or a dictionary", entry.name);
          },
      };
      copies.push_back({std::string(entry.name), std::visit(copy_value, entry.value->value)});
    }
    std::ranges::sort(copies, {}, &runtime::Attribute::name);
    return copies;
  }

 private:
  static Numbers scalar(Scalar number) {
    const auto* bytes = reinterpret_cast<const char*>(&number.bits);
    return {number.dtype, false, std::string(bytes, byte_width(number.dtype))};
  }

  static Numbers array(const Elements& elements) {
    constexpr int64_t kMaxSplatBytes = int64_t{1} << 30;
    const ArrayType& type = elements.type->array;
    Numbers numbers = {type.dtype, true, {}};
    require(!elements.is_splat() || type.bytes() <= kMaxSplatBytes, "an attribute is too large");
    while (std::ssize(numbers.bytes) < type.bytes()) numbers.bytes += elements.data;
    return numbers;
  }

  int64_t entries_ = 0;
};

// The operands or the results of a call.
struct Arguments {
  std::vector<ForeignSpec::Argument> told;
  std::vector<Dims> layouts;
};

Arguments describe(std::span<const Type* const> types, const Attribute::List* layouts) {
  const bool has_layouts = layouts != nullptr && !layouts->empty();
  require(!has_layouts || layouts->size() == types.size(), "it needs one layout for each array");
  Arguments arguments;
  for (size_t i = 0; i < types.size(); ++i) {
    const ArrayType& type = types[i]->as_array();
    const bool is_token = types[i]->kind == Type::Kind::kToken;
    const Dims layout = has_layouts && !is_token ? (*layouts)[i]->as_integers("layout")
                                                 : row_major_layout(type.rank());
    require(layout.size() == type.rank(), "a layout does not fit its array");
    check_axes("the layout", layout, type.rank());
    arguments.told.push_back({type, is_token});
    arguments.layouts.push_back(layout);
  }
  return arguments;
}

// The position among all leaves of the array that `path` leads to, starting at one of `values`.
int64_t leaf_index(std::vector<const Type*> values, const Dims& path) {
  int64_t index = 0;
  for (int64_t step : path) {
    require(step >= 0 && step < std::ssize(values), "an alias names a value that is not there");
    for (int64_t i = 0; i < step; ++i) index += static_cast<int64_t>(values[i]->leaf_count());
    values = values[step]->members;
  }
  return index;
}

Dims read_aliases(const Instruction& op, const std::vector<const Type*>& operands,
                  const std::vector<const Type*>& results, size_t result_count) {
  Dims aliased(result_count, -1);
  const auto* aliases = op.attributes().get_if<Attribute::List>("output_operand_aliases");
  if (aliases == nullptr) return aliased;
  for (const Attribute* entry : *aliases) {
    const auto& alias = entry->as<Dictionary>("output_operand_aliases");
    const auto path = [&](Dims steps, std::string_view name) {
      for (const Attribute* step : alias.get<Attribute::List>(name)) {
        steps.push_back(step->as<Scalar>(name).to_int());
      }
      return steps;
    };
    // Several results count as one tuple.
    const int64_t result =
        leaf_index(results, path(Dims(results.size() == 1 ? 1 : 0, 0), "output_tuple_indices"));
    require(result < std::ssize(aliased), "an alias names a result that is not there");
    aliased[result] =
        leaf_index(operands, path({alias.integer("operand_index")}, "operand_tuple_indices"));
  }
  return aliased;
}

}  // namespace

Dictionary backend_config(const Instruction& op) {
  for (std::string_view name : {"mhlo.backend_config", "backend_config"}) {
    if (const auto* config = op.attributes().get_if<Dictionary>(name)) return *config;
  }
  return {};
}

Tensors lower_foreign_call(Instruction& op) {
  const Dictionary& attributes = op.attributes();
  const Operation& syntax = op.syntax();
  std::vector<const Type*> operand_types, result_types;
  for (ValueId operand : syntax.operands) operand_types.push_back(&op.importer().type(operand));
  for (uint32_t i = 0; i < syntax.results.count; ++i) {
    result_types.push_back(&op.importer().type(syntax.results.first + i));
  }
  const Arguments operands =
      describe(op.declared_operands(), attributes.get_if<Attribute::List>("operand_layouts"));
  const Arguments results =
      describe(op.declared_results(), attributes.get_if<Attribute::List>("result_layouts"));

  // JAX marks a typed call only by where it puts the attributes.
  const bool is_typed = attributes.find("mhlo.backend_config") != nullptr;
  const auto* opaque = attributes.get_if<std::string_view>("backend_config");
  ForeignSpec spec = {
      .target = std::string(attributes.text("call_target_name")),
      .api_version = is_typed ? kTypedFfi : static_cast<int>(attributes.integer("api_version")),
      .attributes = AttributeCopier().copy(backend_config(op)),
      .opaque = std::string(opaque != nullptr ? *opaque : ""),
      .operands = operands.told,
      .results = results.told,
      .location = op.importer().location()};
  std::vector<Dims> layouts = operands.layouts;
  layouts.insert(layouts.end(), results.layouts.begin(), results.layouts.end());
  const graph::Library call = {
      .spec = std::make_shared<const runtime::RoutineSpec>(std::move(spec)),
      .aliased_operands = read_aliases(op, operand_types, result_types, results.told.size()),
      .has_effects = attributes.flag("has_side_effect"),
      .sharding = op.importer().shardings().call_sharding(attributes, layouts)};

  Tensors stored;
  for (Tensor x : op.operands()) stored.push_back(to_stored(x, operands.layouts[stored.size()]));
  std::vector<ArrayType> stored_types;
  stored_types.reserve(results.told.size());
  for (size_t i = 0; i < results.told.size(); ++i) {
    stored_types.push_back(stored_type(results.told[i].type, results.layouts[i]));
  }
  Tensors arrays = add_tuple(op.builder(), call, stored, stored_types);
  for (size_t i = 0; i < arrays.size(); ++i) arrays[i] = from_stored(arrays[i], results.layouts[i]);
  return arrays;
}

}  // namespace pronghorn::stablehlo
