#include "schedule/dag.h"

#include <algorithm>

namespace pronghorn::schedule {
namespace {

// Past this a merge is refused unexamined, which keeps fusion linear in the size of a function.
constexpr int kMaxEdgesSearched = 4000;

}  // namespace

Dag::Vertex Dag::add_vertex() {
  const auto vertex = static_cast<Vertex>(vertices_.size());
  vertices_.push_back({vertex, vertex});
  return vertex;
}

Dag::Vertex Dag::find(Vertex vertex) {
  while (vertices_[vertex].parent != vertex) {
    vertex = vertices_[vertex].parent = vertices_[vertices_[vertex].parent].parent;
  }
  return vertex;
}

// Collects what `start` reaches on its way toward `goal`, and fails if it gets there, other than by
// a direct edge that `may_touch` allows.
bool Dag::search(Vertex start, Vertex goal, bool may_touch, std::vector<Vertex>& found) {
  const uint32_t limit = vertices_[goal].position;
  const bool forward = vertices_[start].position < limit;
  vertices_[start].visit = ++visit_;
  found = {start};
  int budget = kMaxEdgesSearched;
  for (size_t next = 0; next < found.size(); ++next) {
    Data& data = vertices_[found[next]];
    for (Edge& edge : forward ? data.successors : data.predecessors) {
      edge.other = find(edge.other);
      Data& other = vertices_[edge.other];
      if (--budget < 0) return false;
      if (edge.other == goal) {
        if (next > 0 || !may_touch || edge.separates) return false;
      } else if (other.visit != visit_ && (other.position < limit) == forward) {
        other.visit = visit_;
        found.push_back(edge.other);
      }
    }
  }
  std::ranges::sort(found, {}, [&](Vertex vertex) { return vertices_[vertex].position; });
  return true;
}

// Puts `late`, and what it needs, just before `early` and what needs that.
bool Dag::reorder(Vertex early, Vertex late, bool merging) {
  std::vector<Vertex> moved;
  std::vector<Vertex> after;
  if (!search(early, late, merging, after) || !search(late, early, merging, moved)) return false;
  moved.insert(moved.end(), after.begin(), after.end());
  std::vector<uint32_t> positions;
  positions.reserve(moved.size());
  for (Vertex vertex : moved) positions.push_back(vertices_[vertex].position);
  std::ranges::sort(positions);
  for (size_t i = 0; i < moved.size(); ++i) vertices_[moved[i]].position = positions[i];
  return true;
}

bool Dag::add_edge(Vertex from, Vertex to, bool separates) {
  from = find(from);
  to = find(to);
  if (from == to) return !separates;
  if (position(from) > position(to) && !reorder(to, from, false)) return false;
  vertices_[from].successors.push_back({to, separates});
  vertices_[to].predecessors.push_back({from, separates});
  return true;
}

bool Dag::merge(Vertex a, Vertex b) {
  a = find(a);
  b = find(b);
  if (a == b) return true;
  if (position(a) > position(b)) std::swap(a, b);
  if (!reorder(a, b, true)) return false;
  vertices_[b].parent = a;
  for (Edges Data::* side : {&Data::successors, &Data::predecessors}) {
    Edges& edges = vertices_[a].*side;
    const Edges added = std::move(vertices_[b].*side);
    edges.insert(edges.end(), added.begin(), added.end());
    edges.erase(std::remove_if(edges.begin(), edges.end(),
                               [&](Edge edge) { return find(edge.other) == a; }),
                edges.end());
  }
  return true;
}

std::vector<Dag::Vertex> Dag::order() const {
  std::vector<Vertex> remaining;
  for (Vertex vertex = 0; vertex < vertices_.size(); ++vertex) {
    if (vertices_[vertex].parent == vertex) remaining.push_back(vertex);
  }
  std::ranges::sort(remaining, {}, [&](Vertex vertex) { return vertices_[vertex].position; });
  return remaining;
}

}  // namespace pronghorn::schedule
