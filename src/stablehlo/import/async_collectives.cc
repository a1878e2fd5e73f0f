// JAX writes a collective that may overlap other work as two custom calls, and describes it in
// JSON. The first becomes StableHLO's own operation, which runs at once.

#include "stablehlo/import/async_collectives.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <utility>

namespace pronghorn::stablehlo {
namespace {

using nlohmann::json;
using Names = std::pair<std::string_view, std::string_view>;

// JAX's names of the attributes, and StableHLO's.
constexpr auto kAttributes = std::to_array<Names>({
    {"all_gather_dimension", "all_gather_dim"},
    {"channel_id", "channel_id"},
    {"concat_dimension", "concat_dimension"},
    {"permutation", "source_target_pairs"},
    {"replica_groups", "replica_groups"},
    {"scatter_dimension", "scatter_dimension"},
    {"split_dimension", "split_dimension"},
    {"use_global_device_ids", "use_global_device_ids"},
});

// Of a number, a boolean or a matrix of numbers. `store` holds what it points to.
Attribute to_attribute(const json& value, Program& store) {
  if (value.is_boolean()) return {Scalar::of_int(DType::kBool, value.get<bool>() ? 1 : 0)};
  if (value.is_number_integer()) return {Scalar::of_int(DType::kS64, value.get<int64_t>())};
  require(value.is_array(), "its configuration holds a {}", value.type_name());
  const Dims shape = {std::ssize(value), value.empty() ? 0 : std::ssize(value.front())};
  std::string& bytes = store.strings.emplace_back();
  for (const json& row : value) {
    require(row.is_array() && std::ssize(row) == shape[1] &&
                std::ranges::all_of(row, &json::is_number_integer),
            "its configuration holds a list that is no matrix of integers");
    for (const int64_t number : row) {
      bytes.append(reinterpret_cast<const char*>(&number), sizeof(number));
    }
  }
  const Type& type = store.types.emplace_back(Type::tensor(Type::element(DType::kS64), shape));
  return {Elements{&type, bytes}};
}

Tensors lower_as(Instruction& op, std::string_view name) {
  const Dictionary& call = op.attributes();
  const json configuration =
      json::parse(call.get<Dictionary>("mhlo.frontend_attributes").text("async_collective_config"),
                  nullptr, /*allow_exceptions=*/false);
  require(configuration.is_object(), "its configuration is no JSON object");
  Program store;
  Operation plain = {.name = name};
  for (const auto& [theirs, ours] : kAttributes) {
    const auto field = configuration.find(theirs);
    if (field == configuration.end()) continue;
    plain.attributes.add(ours, store.attributes.emplace_back(to_attribute(*field, store)));
  }
  if (const auto* combiners = call.get_if<Attribute::List>("called_computations")) {
    for (const Attribute* function : *combiners) {
      plain.regions.push_back(
          op.importer().definition(function->as<std::string_view>("combiner")).regions[0]);
    }
  }
  Instruction collective = op.as(plain);
  return lower_plain(collective);
}

constexpr auto kTargets = std::to_array<Rule>({
    {"all-gather-start", [](Instruction& op) { return lower_as(op, "stablehlo.all_gather"); }},
    {"all-reduce-start", [](Instruction& op) { return lower_as(op, "stablehlo.all_reduce"); }},
    {"all-to-all-start", [](Instruction& op) { return lower_as(op, "stablehlo.all_to_all"); }},
    {"collective-permute-start",
     [](Instruction& op) { return lower_as(op, "stablehlo.collective_permute"); }},
    {"reduce-scatter-start",
     [](Instruction& op) { return lower_as(op, "stablehlo.reduce_scatter"); }},
    {"all-gather-done", pass_through},
    {"all-reduce-done", pass_through},
    {"all-to-all-done", pass_through},
    {"collective-permute-done", pass_through},
    {"reduce-scatter-done", pass_through},
});

}  // namespace

Rules async_collective_targets() { return kTargets; }

}  // namespace pronghorn::stablehlo
