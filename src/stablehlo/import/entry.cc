#include "stablehlo/import/entry.h"

#include <charconv>

#include "stablehlo/import/importer.h"
#include "stablehlo/import/layout.h"

namespace pronghorn::stablehlo {
namespace {

// One array of a parameter or a result, with the attributes of that parameter or result.
struct Port {
  const Type* type = nullptr;
  Dictionary attributes;
};

std::vector<Port> ports(const Importer& importer, std::span<const ValueId> values,
                        const Attribute::List* attributes) {
  std::vector<Port> all;
  for (size_t i = 0; i < values.size(); ++i) {
    const bool has_attributes = attributes != nullptr && i < attributes->size();
    for (const Type* leaf : importer.type(values[i]).leaves()) {
      all.push_back(
          {leaf, has_attributes ? (*attributes)[i]->as<Dictionary>("main") : Dictionary()});
    }
  }
  return all;
}

// From "default", "auto", or XLA's notation, as in "{0,1}" or "{1,0:E(4)}".
Dims parse_layout(std::string_view mode, int64_t rank) {
  if (!mode.starts_with('{')) return row_major_layout(rank);
  Dims order;
  const char* const end = mode.data() + mode.size();
  for (const char* separator = mode.data(); separator != end;) {
    int64_t axis = 0;
    const auto [next, error] = std::from_chars(separator + 1, end, axis);
    if (error != std::errc()) break;
    order.push_back(axis);
    separator = next;
  }
  require(order.size() == rank, "the layout {} does not fit an array of rank {}", mode, rank);
  if (mode.find("T(") != std::string_view::npos) {
    fail(Code::kUnimplemented, "the tiled layout {} is not supported", mode);
  }
  check_axes("the layout", order, rank);
  return order;
}

Signature::Array describe(const Port& port) {
  const ArrayType& type = port.type->as_array();
  const bool is_token = port.type->kind == Type::Kind::kToken;
  const auto text = [&](std::string_view name) {
    const auto* value = port.attributes.get_if<std::string_view>(name);
    return value != nullptr ? *value : "";
  };
  return {.type = type,
          .minor_to_major = parse_layout(is_token ? "" : text("mhlo.layout_mode"), type.rank()),
          .is_token = is_token,
          .memory_kind = std::string(text("mhlo.memory_kind"))};
}

// A parameter either names the result that may overwrite it, or leaves the choice to us.
void read_donations(std::span<const Port> parameters, Signature& signature) {
  for (size_t i = 0; i < parameters.size(); ++i) {
    const Dictionary& attributes = parameters[i].attributes;
    const bool names_result = attributes.find("tf.aliasing_output") != nullptr;
    signature.parameters[i].donated = names_result || attributes.flag("jax.buffer_donor");
    if (!names_result) continue;
    const int64_t result = attributes.integer("tf.aliasing_output");
    require(result >= 0 && result < std::ssize(signature.results),
            "parameter {} is donated to result {}, which does not exist", i, result);
    signature.results[result].aliased_parameter = i;
  }
}

void require_one_device(const Dictionary& module) {
  for (std::string_view name : {"mhlo.num_partitions", "mhlo.num_replicas"}) {
    if (module.find(name) != nullptr && module.integer(name) > 1) {
      fail(Code::kUnimplemented, "programs for several devices are not supported ({} is {})", name,
           module.integer(name));
    }
  }
}

}  // namespace

graph::Module import_program(const Program& program) {
  require_one_device(program.module.attributes);
  Importer importer(program);
  const Operation& main = importer.definition("main");
  const Block& body = main.regions[0];

  Signature signature;
  const auto* name = program.module.attributes.get_if<std::string_view>("sym_name");
  signature.name = name != nullptr ? *name : "main";

  Scope scope;
  Builder& builder = scope.builder();
  std::vector<ValueId> argument_values(body.arguments.count);
  for (uint32_t i = 0; i < body.arguments.count; ++i) argument_values[i] = body.arguments.first + i;
  const std::vector<Port> parameters =
      ports(importer, argument_values, main.attributes.get_if<Attribute::List>("arg_attrs"));
  Tensors arguments;
  for (const Port& port : parameters) {
    const auto& array = signature.parameters.emplace_back(Signature::Parameter{describe(port)});
    const Tensor stored{&builder, builder.parameter(stored_type(array.type, array.minor_to_major))};
    arguments.push_back(from_stored(stored, array.minor_to_major));
  }

  Tensors results = importer.inline_block(scope, body, arguments);
  for (const Port& port : ports(importer, body.operations.back().operands,
                                main.attributes.get_if<Attribute::List>("res_attrs"))) {
    Tensor& result = results[signature.results.size()];
    const auto& array = signature.results.emplace_back(Signature::Result{describe(port)});
    result = to_stored(result, array.minor_to_major);
  }

  read_donations(parameters, signature);
  assign_donations(signature);
  return {scope.finish(results), std::move(signature), program.locations};
}

}  // namespace pronghorn::stablehlo
