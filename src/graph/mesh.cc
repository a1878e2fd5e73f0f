#include "graph/mesh.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "base/error.h"

namespace pronghorn::graph {
namespace {

void require_grid(std::span<const int64_t> sizes, const Dims& partitions) {
  int64_t left = std::ssize(partitions);
  for (int64_t size : sizes) left = size >= 1 && left % size == 0 ? left / size : 0;
  require(left == 1, "a mesh of shape {} does not fit {} partitions", pronghorn::to_string(sizes),
          partitions.size());
  Dims sorted = partitions;
  std::ranges::sort(sorted);
  require(sorted == sequence(std::ssize(sorted)), "a mesh must name each partition once");
}

}  // namespace

Dims transposed_grid(const Dims& grid, const Dims& sizes, const Dims& order) {
  const Dims strides = row_major_strides(sizes);
  Dims positions = {0};
  for (int64_t axis : order) {
    Dims longer;
    for (int64_t position : positions) {
      for (int64_t i = 0; i < sizes[axis]; ++i) longer.push_back(position + i * strides[axis]);
    }
    positions = std::move(longer);
  }
  return pick(grid, positions);
}

Dims prime_factors(int64_t number) {
  Dims primes;
  for (int64_t prime = 2; number > 1; ++prime) {
    for (; number % prime == 0; number /= prime) primes.push_back(prime);
  }
  return primes;
}

AxisSet as_set(std::span<const uint8_t> axes) {
  AxisSet set = 0;
  for (uint8_t axis : axes) set |= AxisSet{1} << axis;
  return set;
}

MeshAxes as_list(AxisSet axes) {
  MeshAxes list;
  for (uint8_t axis = 0; axes != 0; ++axis, axes >>= 1) {
    if ((axes & 1) != 0) list.push_back(axis);
  }
  return list;
}

bool is_prefix(std::span<const uint8_t> prefix, std::span<const uint8_t> axes) {
  return prefix.size() <= axes.size() && std::ranges::equal(prefix, axes.first(prefix.size()));
}

int64_t Mesh::count(std::span<const uint8_t> axes) const {
  int64_t pieces = 1;
  for (uint8_t axis : axes) pieces *= sizes[axis];
  return pieces;
}

MeshAxes Mesh::dividing(std::span<const uint8_t> axes, int64_t extent) const {
  while (extent % count(axes) != 0) axes = axes.first(axes.size() - 1);
  return {axes.begin(), axes.end()};
}

Dims Mesh::ordered_by(std::span<const uint8_t> axes) const {
  const Dims last(axes.begin(), axes.end());
  return transposed_grid(partitions, sizes, join(other_axes(std::ssize(sizes), last), last));
}

std::vector<Dims> Mesh::groups(std::span<const uint8_t> axes) const {
  const Dims order = ordered_by(axes);
  std::vector<Dims> all;
  for (const auto* first = order.begin(); first != order.end(); first += count(axes)) {
    all.emplace_back(first, first + count(axes));
  }
  return all;
}

Dims Mesh::coordinates(std::span<const uint8_t> axes) const {
  Dims positions = inverse_permutation(ordered_by(axes));
  const int64_t pieces = count(axes);
  for (int64_t& position : positions) position %= pieces;
  return positions;
}

AxisSet Sharding::dividers() const {
  AxisSet set = 0;
  for (const MeshAxes& along : axes) set |= as_set(along);
  return set;
}

ArrayType Sharding::piece_of(ArrayType type) const {
  for (int64_t axis = 0; axis < type.rank(); ++axis) type.shape[axis] /= pieces(axis);
  return type;
}

Sharding Sharding::fitted_to(std::span<const int64_t> shape) const {
  Sharding fitted = *this;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (!axes[axis].empty()) fitted.axes[axis] = mesh->dividing(axes[axis], shape[axis]);
  }
  return fitted;
}

Sharding Sharding::transposed(std::span<const int64_t> permutation) const {
  Sharding result = *this;
  for (size_t axis = 0; axis < axes.size(); ++axis) result.axes[axis] = axes[permutation[axis]];
  return result;
}

Division Sharding::division() const {
  if (is_whole()) return {};
  Division division = {.addends = mesh->count(as_list(unreduced))};
  MeshAxes order;
  const auto append = [&](const MeshAxes& more) {
    order.insert(order.end(), more.begin(), more.end());
  };
  for (const MeshAxes& along : axes) {
    division.pieces.push_back(mesh->count(along));
    append(along);
  }
  append(as_list(mesh->all() & ~dividers() & ~unreduced));
  append(as_list(unreduced));
  division.partitions = mesh->ordered_by(order);
  return division;
}

std::string to_string(const Sharding& sharding) {
  const auto braced = [](const MeshAxes& axes) {
    return fmt::format("{{{}}}", fmt::join(axes, ", "));
  };
  std::vector<std::string> parts(sharding.axes.size());
  std::ranges::transform(sharding.axes, parts.begin(), braced);
  return fmt::format(
      "[{}]{}", fmt::join(parts, ", "),
      sharding.unreduced == 0 ? "" : " unreduced " + braced(as_list(sharding.unreduced)));
}

Meshes::Found Meshes::find(std::span<const int64_t> sizes, const Dims& partitions) {
  require_grid(sizes, partitions);
  Dims primes;
  std::vector<MeshAxes> axes;
  for (int64_t size : sizes) {
    axes.emplace_back();
    for (int64_t prime : prime_factors(size)) {
      axes.back().push_back(primes.size());
      primes.push_back(prime);
    }
  }
  // Grids that differ only in the order of their axes become one.
  const Dims strides = row_major_strides(primes);
  Dims order = sequence(std::ssize(primes));
  std::ranges::sort(order, {}, [&](int64_t axis) {
    return std::pair(-std::abs(partitions[strides[axis]] - partitions[0]), axis);
  });
  Mesh sorted = {pick(primes, order), transposed_grid(partitions, primes, order)};
  const auto known = std::ranges::find_if(meshes_, [&](const Mesh& mesh) {
    return mesh.sizes == sorted.sizes && mesh.partitions == sorted.partitions;
  });
  Mesh& mesh = known != meshes_.end() ? *known : meshes_.emplace_back(std::move(sorted));
  const Dims places = inverse_permutation(order);
  for (MeshAxes& named : axes) {
    for (uint8_t& axis : named) axis = places[axis];
    if (!named.empty() && !contains(mesh.named_axes, named)) mesh.named_axes.push_back(named);
  }
  return {&mesh, std::move(axes)};
}

Sharding Meshes::sharding_of(const Division& division) {
  if (division.partitions.empty()) return Sharding::whole(std::ssize(division.pieces));
  const int64_t copies =
      std::ssize(division.partitions) / product(division.pieces) / division.addends;
  const auto [mesh, axes] =
      find(join(division.pieces, {{copies, division.addends}}), division.partitions);
  return {mesh, {axes.begin(), axes.end() - 2}, as_set(axes.back())};
}

}  // namespace pronghorn::graph
