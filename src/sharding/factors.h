#pragma once

#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <span>
#include <vector>

#include "graph/graph.h"
#include "graph/mesh.h"

// How the axes of an op's arrays correspond, which is all that propagation and partitioning know of
// most ops. The arrays are its operands and then its results. Each axis is a product of factors,
// nearly always one, and axes that share a factor are divided alike.
namespace pronghorn::sharding {

using graph::AxisSet;
using graph::Mesh;
using graph::MeshAxes;
using graph::Sharding;

// One of the arrays of the op `value`.
graph::Value array_of(const graph::Function& function, graph::Value value, int array);

// Whether the op is a view that has more elements than its source.
bool is_broadcast(const graph::Function& function, graph::Value value);

struct Factor {
  enum class Kind : uint8_t {
    kIndependent,  // each device does its own piece
    kSummed,       // each gives a term of the results
    kLookedUp,     // of the array that is read: each gives the elements that it has, and zeros
    kWritten,      // of the arrays that are scattered into: each takes the updates to its piece
    kShifted,      // of a view: each takes its piece of the result from the whole source
    kFollowed,     // the op needs it whole, though its arrays are best divided alike
    kWhole,        // the op needs it whole, and it says nothing of other arrays
  };

  Kind kind;
  int64_t size;
};

// The axes of the mesh that divide each factor.
using Assignment = absl::InlinedVector<MeshAxes, 6>;

class Factors {
 public:
  // For any op but control flow.
  static Factors of(const graph::Function& function, graph::Value value);
  // For arrays of one shape.
  static Factors alike(std::span<const int64_t> shape, int arrays);

  int size() const { return static_cast<int>(factors_.size()); }
  const Factor& operator[](int factor) const { return factors_[factor]; }
  // The axis of the array that has the factor, or -1.
  int64_t axis_of(int array, int factor) const;

  // How a sharding of one array divides the factors.
  Assignment project(const Sharding& sharding, int array) const;
  // The reverse, for one axis. A factor counts only if those before it are divided to single
  // elements.
  MeshAxes compose(const Mesh& mesh, const Assignment& assignment, int array, int64_t axis) const;
  // Clears what compose() would leave out for any array.
  void drop_unreachable(const Mesh& mesh, Assignment& assignment) const;

  // Adds a factor, which use() then gives to axes, inside any that they have.
  void add(Factor::Kind kind, int64_t size) { factors_.push_back({kind, size}); }
  void use(int array, int64_t axis);

 private:
  struct Use {
    int32_t array;
    int16_t axis;
    int16_t factor;
  };

  std::span<const Use> uses_of(int array) const;
  bool is_innermost(const Use& use) const;

  absl::InlinedVector<Factor, 4> factors_;
  std::vector<Use> uses_;  // by array, then axis, then outermost first
};

}  // namespace pronghorn::sharding
