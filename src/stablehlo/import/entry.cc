#include "stablehlo/import/entry.h"

#include "base/layout.h"
#include "stablehlo/import/importer.h"
#include "stablehlo/import/layout.h"
#include "stablehlo/import/shardings.h"

#include <algorithm>

#include <functional>

#include <utility>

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
    const auto leaves = importer.type(values[i]).leaves();
    for (size_t leaf = 0; leaf < leaves.size(); leaf += leaves[leaf]->leaf_count()) {
      all.push_back(
          {leaves[leaf], has_attributes ? (*attributes)[i]->as<Dictionary>("main") : Dictionary()});
    }
  }
  return all;
}

std::string_view text_of(const Port& port, std::string_view attribute) {
  const auto* value = port.attributes.get_if<std::string_view>(attribute);
  return value != nullptr ? *value : "";
}

// "default", "auto", or a layout.
std::string_view layout_mode(const Port& port) { return text_of(port, "mhlo.layout_mode"); }

// A transpose is left in the order of its source, which spares moving its elements.
Dims cheapest_layout(Tensor x) {
  const auto* view = x.builder->node(x).get_if<graph::View>();
  if (view == nullptr || contains(view->map.axes, graph::AffineMap::kBroadcast)) {
    return row_major_layout(x.rank());
  }
  Dims minor_to_major = sequence(x.rank());
  std::ranges::sort(minor_to_major, std::greater(),
                    [&](int64_t axis) { return std::pair(view->map.axes[axis], axis); });
  return minor_to_major;
}

Signature::Array describe(const Port& port, const ArrayType& type) {
  const bool is_token = port.type->kind == Type::Kind::kToken;
  Signature::Array array = {.type = type,
                            .minor_to_major = row_major_layout(type.rank()),
                            .is_token = is_token,
                            .memory_kind = std::string(text_of(port, "mhlo.memory_kind")),
                            .dynamic_axes = port.type->bounded_axes};
  const std::string_view layout = layout_mode(port);
  if (!is_token && layout.starts_with('{')) parse_layout(layout, array);
  // JAX adds E(4) to a layout of its own accord, and then expects not to see it.
  array.is_packed = false;
  return array;
}

// Where the signature has the extents of an array's dynamic axes.
Signature::Array describe_extents(const Port& port) {
  return {.type = {DType::kS32, {std::ssize(port.type->bounded_axes)}}, .minor_to_major = {0}};
}

// The leaves of main's arguments.
Tensors add_parameters(std::span<const Port> ports, Builder& builder, Signature& signature) {
  const auto add = [&](const Signature::Array& array) {
    signature.parameters.push_back({array});
    const Tensor stored{&builder, builder.parameter(stored_type(array.type, array.minor_to_major))};
    return from_stored(stored, array.minor_to_major);
  };
  Tensors arrays, leaves;
  for (const Port& port : ports) arrays.push_back(add(describe(port, port.type->as_array())));
  for (size_t i = 0; i < ports.size(); ++i) {
    leaves.push_back(arrays[i]);
    const Dims& axes = ports[i].type->bounded_axes;
    if (axes.empty()) continue;
    const Tensor extents = add(describe_extents(ports[i]));
    for (int64_t j = 0; j < std::ssize(axes); ++j) {
      leaves.push_back(min(max(index_axis(extents, 0, j), 0), arrays[i].extent(axes[j])));
    }
  }
  return leaves;
}

// What the graph returns, for the leaves of main's results.
Tensors add_results(std::span<const Port> ports, std::span<const Tensor> leaves,
                    Signature& signature) {
  Tensors arrays, extents;
  for (const Port& port : ports) {
    Signature::Array array = describe(port, leaves[0].type());
    if (layout_mode(port) == "auto") array.minor_to_major = cheapest_layout(leaves[0]);
    arrays.push_back(to_stored(leaves[0], array.minor_to_major));
    signature.results.push_back({std::move(array)});
    const size_t count = port.type->bounded_axes.size();
    if (count > 0) extents.push_back(stack(leaves.subspan(1, count), 0));
    leaves = leaves.subspan(1 + count);
  }
  for (const Port& port : ports) {
    if (!port.type->bounded_axes.empty()) signature.results.push_back({describe_extents(port)});
  }
  return joined(arrays, extents);
}

// It is `main`, or else the only function that is not private.
std::string_view entry_name(const Program& program) {
  std::vector<std::string_view> names;
  for (const Operation& op : program.module.regions[0].operations) {
    if (op.name != "stablehlo.func") continue;
    const std::string_view name = op.attributes.text("sym_name");
    if (name == "main") return name;
    const auto* visibility = op.attributes.get_if<std::string_view>("sym_visibility");
    if (visibility == nullptr || *visibility != "private") names.push_back(name);
  }
  return names.size() == 1 ? names[0] : "main";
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

void require_counts(const Dictionary& module, DeviceCounts devices) {
  for (const auto& [name, count] : {std::pair("mhlo.num_replicas", devices.replicas),
                                    std::pair("mhlo.num_partitions", devices.partitions)}) {
    if (module.find(name) == nullptr || module.integer(name) <= 1) continue;
    require(module.integer(name) == count, "{} is {}, but the program is being compiled for {}",
            name, module.integer(name), count);
  }
}

std::vector<std::optional<graph::ShardingRequest>> read_shardings(std::span<const Port> ports,
                                                                  ShardingReader& shardings) {
  std::vector<std::optional<graph::ShardingRequest>> requests;
  for (const Port& port : ports) {
    const bool is_token = port.type->kind == Type::Kind::kToken;
    requests.push_back(is_token ? std::nullopt
                                : shardings.find_request(port.attributes, port.type->array.rank()));
  }
  return requests;
}

}  // namespace

graph::Module import_program(const Program& program, DeviceCounts devices) {
  require_counts(program.module.attributes, devices);
  ShardingReader shardings(program.module, devices);
  Importer importer(program, shardings);
  const Operation& main = importer.definition(entry_name(program));
  const Block& body = main.regions[0];

  Signature signature = {.devices = devices};
  const auto* name = program.module.attributes.get_if<std::string_view>("sym_name");
  signature.name = name != nullptr ? *name : "main";

  Scope scope;
  std::vector<ValueId> argument_values(body.arguments.count);
  for (uint32_t i = 0; i < body.arguments.count; ++i) argument_values[i] = body.arguments.first + i;
  const std::vector<Port> parameters =
      ports(importer, argument_values, main.attributes.get_if<Attribute::List>("arg_attrs"));
  const Tensors leaves =
      importer.inline_block(scope, body, add_parameters(parameters, scope.builder(), signature));
  const std::vector<Port> returned = ports(importer, body.operations.back().operands,
                                           main.attributes.get_if<Attribute::List>("res_attrs"));
  const Tensors results = add_results(returned, leaves, signature);

  signature.waits_for_host = importer.waits_for_host();
  read_donations(parameters, signature);
  assign_donations(signature);
  graph::Module module = {scope.finish(results), std::move(signature), program.locations};
  if (shardings.is_partitioned()) {
    module.sharding = std::make_shared<const graph::BoundarySharding>(
        graph::BoundarySharding{shardings.meshes(), read_shardings(parameters, shardings),
                                read_shardings(returned, shardings)});
  }
  return module;
}

bool returns_quantized(const Program& program) {
  ShardingReader shardings(program.module, {});
  const Importer importer(program, shardings);
  const Block& body = importer.definition(entry_name(program)).regions[0];
  return !body.operations.empty() &&
         std::ranges::any_of(body.operations.back().operands, [&](ValueId result) {
           return importer.type(result).quantization != nullptr;
         });
}

}  // namespace pronghorn::stablehlo
