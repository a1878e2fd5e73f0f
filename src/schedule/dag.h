#pragma once

#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <vector>

namespace pronghorn::schedule {

// An acyclic graph that keeps a topological order while vertices merge and edges are added, by
// Pearce and Kelly's method. A change that would take a long search to prove safe is refused, which
// keeps the cost of each bounded.
class Dag {
 public:
  using Vertex = uint32_t;

  // It comes after all the others.
  Vertex add_vertex();
  // Fails if that would make a cycle. The ends of a separating edge never merge.
  bool add_edge(Vertex from, Vertex to, bool separates);
  bool merge(Vertex a, Vertex b);

  // What the vertex has been merged into.
  Vertex find(Vertex vertex);
  uint32_t position(Vertex vertex) { return vertices_[find(vertex)].position; }
  // The vertices that remain, in order.
  std::vector<Vertex> order() const;

 private:
  struct Edge {
    Vertex other;
    bool separates;
  };
  using Edges = absl::InlinedVector<Edge, 4>;
  struct Data {
    Vertex parent;
    uint32_t position;
    uint32_t visit = 0;
    Edges successors;
    Edges predecessors;
  };

  bool search(Vertex start, Vertex goal, bool may_touch, std::vector<Vertex>& found);
  bool reorder(Vertex early, Vertex late, bool merging);

  std::vector<Data> vertices_;
  uint32_t visit_ = 0;
};

}  // namespace pronghorn::schedule
