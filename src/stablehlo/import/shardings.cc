#include "stablehlo/import/shardings.h"

#include <bit>
#include <charconv>

#include "base/layout.h"
#include "stablehlo/hlo_sharding.h"

namespace pronghorn::stablehlo {
namespace {

using graph::CallSharding;
using graph::MeshAxes;
using graph::ShardingRequest;
using List = Attribute::List;

Dims read_integers(const List* list) {
  Dims values;
  if (list == nullptr) return values;
  for (const Attribute* item : *list) values.push_back(item->as<Scalar>("sharding").to_int());
  return values;
}

// How many leading axes of each array the call loops over.
size_t read_batch_rank(const Dictionary& attributes) {
  const auto* extra = attributes.get_if<Dictionary>("mhlo.frontend_attributes");
  const auto* text = extra != nullptr ? extra->get_if<std::string_view>("num_batch_dims") : nullptr;
  size_t rank = 0;
  if (text != nullptr) std::from_chars(text->data(), text->data() + text->size(), rank);
  return rank;
}

// An axis that is a product of factors is divided by the outermost.
void read_rule(const Dictionary& rule, size_t batch_rank, std::span<const Dims> layouts,
               CallSharding& call) {
  const int64_t count = std::ssize(rule.get<List>("sizes"));
  std::vector<size_t> batch_uses(count);
  List arrays = rule.get<List>("operands");
  for (const Attribute* result : rule.get<List>("results")) arrays.push_back(result);
  require(arrays.size() == layouts.size(), "its sharding rule has the wrong number of arrays");
  for (size_t i = 0; i < arrays.size(); ++i) {
    Dims numbers;
    for (const Attribute* axis : arrays[i]->as<List>("sharding rule")) {
      const Dims factors = read_integers(&axis->as<List>("sharding rule"));
      for (int64_t factor : factors) {
        require(factor >= 0 && factor < count, "its sharding rule has no factor {}", factor);
      }
      if (factors.size() == 1 && numbers.size() < batch_rank) ++batch_uses[factors[0]];
      numbers.push_back(factors.empty() ? CallSharding::kNoFactor : factors[0]);
    }
    if (numbers.empty()) numbers.assign(layouts[i].size(), CallSharding::kNoFactor);  // a token
    require(numbers.size() == layouts[i].size(), "its sharding rule does not fit an array");
    call.factor_numbers.push_back(pick(numbers, major_to_minor(layouts[i])));
  }
  for (size_t uses : batch_uses) call.is_batch_factor.push_back(uses == arrays.size());
}

}  // namespace

ShardingReader::ShardingReader(const Operation& module, DeviceCounts devices) : devices_(devices) {
  if (!is_partitioned()) return;
  meshes_ = std::make_shared<graph::Meshes>();
  for (const Operation& op : module.regions[0].operations) {
    if (op.name != "sdy.mesh") continue;
    symbols_[op.attributes.text("sym_name")] = &op.attributes.get<Dictionary>("mesh");
  }
}

bool ShardingReader::is_all_manual() const {
  return std::popcount(manual_axes) == std::ssize(graph::prime_factors(devices_.partitions));
}

const ShardingReader::NamedMesh& ShardingReader::mesh_of(const Dictionary& sharding) {
  const auto* fields = sharding.get_if<Dictionary>("mesh");
  if (fields == nullptr) {
    const auto symbol = symbols_.find(sharding.text("mesh"));
    require(symbol != symbols_.end(), "the program has no mesh '{}'", sharding.text("mesh"));
    fields = symbol->second;
  }
  std::unique_ptr<NamedMesh>& named = read_[fields];
  if (named) return *named;
  named = std::make_unique<NamedMesh>();
  Dims sizes;
  std::vector<std::string_view> names;
  for (const Attribute* axis : fields->get<List>("axes")) {
    names.push_back(axis->as<Dictionary>("axes").text("name"));
    sizes.push_back(axis->as<Dictionary>("axes").integer("size"));
    named->axes[names.back()];
  }
  Dims partitions = read_integers(fields->get_if<List>("device_ids"));
  if (const auto* ids = fields->get_if<Elements>("device_ids")) {
    const ArrayType& type = ids->type->array;
    require(is_integer(type.dtype) && type.size() <= devices_.partitions,
            "a mesh has too many devices");
    for (int64_t i = 0; i < type.size(); ++i) partitions.push_back((*ids)[i].to_int());
  }
  if (std::ranges::count(sizes, 1) == std::ssize(sizes)) {
    if (sizes.empty() && partitions.size() == 1) named->only_partition = partitions[0];
    return *named;
  }
  require(partitions.empty() || std::ssize(partitions) == devices_.partitions,
          "a mesh has {} devices, but the program has {}", partitions.size(), devices_.partitions);
  const auto [mesh, axes] =
      meshes_->find(sizes, partitions.empty() ? sequence(devices_.partitions) : partitions);
  named->mesh = mesh;
  for (size_t i = 0; i < names.size(); ++i) named->axes[names[i]] = axes[i];
  return *named;
}

MeshAxes ShardingReader::read_axes(const NamedMesh& mesh, const List* references) {
  MeshAxes all;
  if (references == nullptr) return all;
  for (const Attribute* attribute : *references) {
    const auto* reference = std::get_if<Dictionary>(&attribute->value);
    const std::string_view name =
        reference != nullptr ? reference->text("name") : attribute->as<std::string_view>("axis");
    const auto named = mesh.axes.find(name);
    require(named != mesh.axes.end(), "the mesh has no axis '{}'", name);
    std::span<const uint8_t> axes = named->second;
    if (reference != nullptr && reference->find("pre_size") != nullptr && !axes.empty()) {
      const auto length_of = [&](std::string_view field) {
        const MeshAxes part = mesh.mesh->dividing(axes, reference->integer(field));
        if (mesh.mesh->count(part) == reference->integer(field)) return part.size();
        fail(Code::kUnimplemented, "a part of axis '{}' must take its smallest factors first",
             name);
      };
      axes = axes.subspan(length_of("pre_size"));
      axes = axes.first(length_of("size"));
    }
    all.insert(all.end(), axes.begin(), axes.end());
  }
  return all;
}

ShardingRequest ShardingReader::request(const Dictionary& sharding, int64_t rank) {
  const NamedMesh& mesh = mesh_of(sharding);
  const List& dimensions = sharding.get<List>("dimensions");
  require(dimensions.empty() || std::ssize(dimensions) == rank,
          "a sharding of rank {} is given for an array of rank {}", dimensions.size(), rank);
  ShardingRequest request = {graph::Sharding::whole(rank)};
  request.sharding.mesh = mesh.mesh;
  request.sharding.unreduced = graph::as_set(read_axes(mesh, sharding.get_if<List>("unreduced")));
  request.barred = graph::as_set(read_axes(mesh, sharding.get_if<List>("replicated")));
  size_t listed = std::popcount(request.sharding.unreduced);
  for (size_t axis = 0; axis < dimensions.size(); ++axis) {
    const auto& dimension = dimensions[axis]->as<Dictionary>("dimensions");
    request.sharding.axes[axis] = read_axes(mesh, dimension.get_if<List>("axes"));
    listed += request.sharding.axes[axis].size();
    if (!dimension.flag("is_closed")) request.open |= uint64_t{1} << axis;
  }
  require(listed == std::popcount(request.sharding.dividers() | request.sharding.unreduced),
          "a sharding uses an axis of its mesh twice");
  return request;
}

std::optional<ShardingRequest> ShardingReader::find_request(const Dictionary& attributes,
                                                            int64_t rank) {
  if (const auto* sharding = attributes.get_if<Dictionary>("sdy.sharding")) {
    return request(*sharding, rank);
  }
  const auto* text = attributes.get_if<std::string_view>("mhlo.sharding");
  if (text == nullptr) return std::nullopt;
  const HloSharding sharding = HloSharding::parse(*text, rank, devices_.partitions);
  if (sharding.is_manual || sharding.is_unknown) return std::nullopt;
  return ShardingRequest{meshes_->sharding_of(sharding.division)};
}

graph::AxisSet ShardingReader::axes_named(const Dictionary& sharding, const List& names) {
  const NamedMesh& mesh = mesh_of(sharding);
  return mesh.mesh == nullptr ? 0 : graph::as_set(read_axes(mesh, &names));
}

std::vector<Dims> ShardingReader::groups(const Dictionary& mesh_axes) {
  const NamedMesh& named = mesh_of(mesh_axes);
  require(named.mesh != nullptr, "the mesh of its groups does not have {} devices",
          devices_.partitions);
  const MeshAxes axes = read_axes(named, &mesh_axes.get<List>("axes"));
  require(axes.size() == std::popcount(graph::as_set(axes)), "its groups name an axis twice");
  return named.mesh->groups(axes);
}

std::optional<int64_t> ShardingReader::only_partition(const Dictionary& attributes) {
  if (const auto* each = attributes.get_if<List>("sdy.sharding"); each && !each->empty()) {
    return mesh_of(each->back()->as<Dictionary>("sdy.sharding")).only_partition;
  }
  const auto* text = attributes.get_if<std::string_view>("mhlo.sharding");
  const size_t start = text != nullptr ? text->find("{maximal") : std::string_view::npos;
  if (start == std::string_view::npos) return std::nullopt;
  return HloSharding::parse(text->substr(start), 0, devices_.partitions).only_partition;
}

std::shared_ptr<const CallSharding> ShardingReader::call_sharding(const Dictionary& attributes,
                                                                  std::span<const Dims> layouts) {
  if (!is_partitioned()) return nullptr;
  CallSharding call;
  for (const Dims& layout : layouts) {
    call.told_order.push_back(inverse_permutation(major_to_minor(layout)));
  }
  call.takes_pieces =
      attributes.text("call_target_name") == "xla_ffi_partitioned_python_cpu_callback";
  if (!call.takes_pieces) call.only_partition = only_partition(attributes);
  require(call.only_partition.value_or(0) >= 0 && call.only_partition < devices_.partitions,
          "it is placed on a device that the program does not have");
  if (const auto* rule = attributes.get_if<Dictionary>("sdy.sharding_rule")) {
    read_rule(*rule, read_batch_rank(attributes), layouts, call);
  }
  return std::make_shared<const CallSharding>(std::move(call));
}

}  // namespace pronghorn::stablehlo
