#pragma once

#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <vector>

#include "base/shape.h"
#include "base/signature.h"

// How arrays are divided between the partitions of a program.
namespace pronghorn::graph {

// Axes of a mesh by number: in order, outermost first, or as a set with a bit for each.
using MeshAxes = absl::InlinedVector<uint8_t, 8>;
using AxisSet = uint32_t;

// A row-major grid with its axes in another order.
Dims transposed_grid(const Dims& grid, const Dims& sizes, const Dims& order);
// Ascending.
Dims prime_factors(int64_t number);

AxisSet as_set(std::span<const uint8_t> axes);
MeshAxes as_list(AxisSet axes);
bool is_prefix(std::span<const uint8_t> prefix, std::span<const uint8_t> axes);

// The partitions as a grid whose every axis has a prime size. A program's named axes, and any parts
// of them, are lists of these, so most of its meshes turn out to be the same one.
struct Mesh {
  Dims sizes;
  Dims partitions;                   // in row-major order
  std::vector<MeshAxes> named_axes;  // of all the meshes that came to this one

  AxisSet all() const { return (AxisSet{1} << sizes.size()) - 1; }
  // How many pieces the axes make.
  int64_t count(std::span<const uint8_t> axes) const;
  // The longest prefix of `axes` that divides `extent` evenly.
  MeshAxes dividing(std::span<const uint8_t> axes, int64_t extent) const;
  // The partitions, in row-major order of the axes not listed and then of those that are.
  Dims ordered_by(std::span<const uint8_t> axes) const;
  // The sets of partitions that differ only along the axes.
  std::vector<Dims> groups(std::span<const uint8_t> axes) const;
  // Each partition's row-major position along the axes.
  Dims coordinates(std::span<const uint8_t> axes) const;
};

struct Sharding {
  static Sharding whole(int64_t rank) { return {.axes = decltype(axes)(rank)}; }

  const Mesh* mesh = nullptr;             // may be null if it uses no axis
  absl::InlinedVector<MeshAxes, 4> axes;  // that divide each axis of the array
  AxisSet unreduced = 0;                  // along which the devices hold terms of a sum

  AxisSet dividers() const;
  bool is_whole() const { return (dividers() | unreduced) == 0; }
  int64_t pieces(int64_t axis) const { return axes[axis].empty() ? 1 : mesh->count(axes[axis]); }
  ArrayType piece_of(ArrayType type) const;
  // Without the axes that do not divide `shape` evenly.
  Sharding fitted_to(std::span<const int64_t> shape) const;
  Sharding transposed(std::span<const int64_t> permutation) const;
  Division division() const;

  bool operator==(const Sharding& other) const {
    return axes == other.axes && unreduced == other.unreduced && (mesh == other.mesh || is_whole());
  }
};

// As in `[{0, 1}, {}] unreduced {2}`.
std::string to_string(const Sharding& sharding);

// The meshes of one program.
class Meshes {
 public:
  struct Found {
    const Mesh* mesh;
    std::vector<MeshAxes> axes;  // what each given axis became
  };

  // Takes a grid with axes of any size. Throws unless `partitions` fills it, with each number once.
  Found find(std::span<const int64_t> sizes, const Dims& partitions);
  Sharding sharding_of(const Division& division);

 private:
  std::deque<Mesh> meshes_;
};

}  // namespace pronghorn::graph
