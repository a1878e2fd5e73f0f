#include "sharding/solver.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace pronghorn::sharding {
namespace {

using graph::as_set;
using graph::is_prefix;
using graph::ShardingRequest;

// What the arrays of a link suggest for one factor.
struct Suggestion {
  int factor;
  MeshAxes axes;
  int64_t source_size = 0;  // of the largest array that is divided so
  int source = 0;
};

// The longest list that agrees with each array's as far as both go.
MeshAxes agreed_axes(std::span<const Assignment> projections, int factor) {
  MeshAxes agreed;
  bool is_disputed = false;
  for (const Assignment& projection : projections) {
    const MeshAxes& axes = projection[factor];
    const auto [mine, theirs] = std::ranges::mismatch(agreed, axes);
    if (theirs == axes.end()) continue;
    if (mine != agreed.end()) {
      agreed.erase(mine, agreed.end());
      is_disputed = true;
    } else if (!is_disputed) {
      agreed = axes;
    }
  }
  return agreed;
}

int64_t size_of(const Factors& factors, int array) {
  int64_t size = 1;
  for (int factor = 0; factor < factors.size(); ++factor) {
    if (factors.axis_of(array, factor) >= 0) size *= factors[factor].size;
  }
  return size;
}

// In order of precedence: what a larger array says comes first.
std::vector<Suggestion> suggestions(const Link& link, Link::Stage stage, const Mesh& mesh,
                                    std::span<const Assignment> projections) {
  std::vector<Suggestion> all;
  for (int factor = 0; factor < link.factors.size(); ++factor) {
    const Factor::Kind kind = link.factors[factor].kind;
    if (kind != Factor::Kind::kIndependent && kind != Factor::Kind::kWritten &&
        stage < Link::kAllAxes) {
      continue;
    }
    Suggestion suggestion = {factor, agreed_axes(projections, factor)};
    if (suggestion.axes.empty()) continue;
    for (int array = 0; array < std::ssize(projections); ++array) {
      if (!is_prefix(suggestion.axes, projections[array][factor])) continue;
      const int64_t size = size_of(link.factors, array);
      if (size <= suggestion.source_size) continue;
      suggestion.source_size = size;
      suggestion.source = array;
    }
    all.push_back(std::move(suggestion));
  }
  std::ranges::sort(all, {}, [&](const Suggestion& s) {
    const int64_t pieces = link.stage <= Link::kSameElements ? mesh.count(s.axes) : 0;
    return std::tuple(-s.source_size, -pieces, s.source, s.factor);
  });
  return all;
}

}  // namespace

Cell Solver::add(ShardingRequest request) {
  cells_.push_back(std::move(request));
  links_of_.emplace_back();
  return static_cast<Cell>(cells_.size() - 1);
}

void Solver::add(Link link) {
  if (std::ssize(link.cells) - std::ranges::count(link.cells, kNoCell) < 2) return;
  for (Cell cell : link.cells) {
    if (cell != kNoCell) links_of_[cell].push_back(static_cast<int32_t>(links_.size()));
  }
  links_.push_back(std::move(link));
  is_queued_.push_back(true);
}

void Solver::follow_last_link() { follow(links_.back(), Link::kSoleUse); }

void Solver::solve() {
  for (int stage = Link::kSoleUse; stage <= Link::kBroadcastForwards; ++stage) {
    settle(static_cast<Link::Stage>(stage));
  }
}

void Solver::settle(Link::Stage stage) {
  is_queued_.assign(links_.size(), true);
  for (int32_t link = 0; link < std::ssize(links_); ++link) queue_.push_back(link);
  while (!queue_.empty()) {
    const int32_t link = queue_.front();
    queue_.pop_front();
    is_queued_[link] = false;
    if (links_[link].stage <= stage) follow(links_[link], stage);
  }
}

void Solver::follow(const Link& link, Link::Stage stage) {
  const int arrays = static_cast<int>(link.cells.size());
  const Mesh* mesh = nullptr;
  for (Cell cell : link.cells) {
    if (cell == kNoCell || mesh != nullptr) continue;
    if (cells_[cell].sharding.dividers() != 0) mesh = cells_[cell].sharding.mesh;
  }
  if (mesh == nullptr) return;
  absl::InlinedVector<Assignment, 4> projections(arrays, Assignment(link.factors.size()));
  for (int array = 0; array < arrays; ++array) {
    const Cell cell = link.cells[array];
    if (cell == kNoCell || cells_[cell].sharding.mesh != mesh) continue;
    projections[array] = link.factors.project(cells_[cell].sharding, array);
  }
  std::vector<Suggestion> suggested = suggestions(link, stage, *mesh, projections);

  const auto tell = [&](int array) {
    const Cell cell = link.cells[array];
    if (cell == kNoCell) return;
    bool changed = false;
    for (const Suggestion& s : suggested) {
      if (s.axes.size() <= projections[array][s.factor].size()) continue;
      changed |= extend(link, array, s.factor, *mesh, s.axes);
    }
    if (!changed) return;
    for (int32_t other : links_of_[cell]) {
      if (!is_queued_[other]) queue_.push_back(other);
      is_queued_[other] = true;
    }
  };
  if (!link.is_broadcast || stage == Link::kBroadcastForwards) {
    for (int array = link.operands; array < arrays; ++array) tell(array);
  }
  // Operands gain nothing from being divided further than the elements that they make.
  if (link.stage <= Link::kSameElements && link.cells.back() != kNoCell) {
    const Sharding& result = cells_[link.cells.back()].sharding;
    const Assignment taken = link.factors.project(result, arrays - 1);
    for (Suggestion& s : suggested) {
      if (is_prefix(taken[s.factor], s.axes)) s.axes = taken[s.factor];
    }
  }
  for (int array = 0; array < link.operands; ++array) tell(array);
}

bool Solver::extend(const Link& link, int array, int factor, const Mesh& mesh,
                    const MeshAxes& axes) {
  ShardingRequest& request = cells_[link.cells[array]];
  Sharding& sharding = request.sharding;
  const int64_t axis = link.factors.axis_of(array, factor);
  if (axis < 0 || !request.is_open(axis)) return false;
  const AxisSet taken = sharding.dividers() | sharding.unreduced | request.barred;
  if (taken != 0 && sharding.mesh != &mesh) return false;

  Assignment assignment = link.factors.project(sharding, array);
  assignment[factor] = axes;
  const MeshAxes wanted = link.factors.compose(mesh, assignment, array, axis);
  MeshAxes& current = sharding.axes[axis];
  if (!is_prefix(current, wanted)) return false;
  const size_t before = current.size();
  for (uint8_t next : std::span(wanted).subspan(before)) {
    if (((taken | as_set(current)) >> next & 1) != 0) break;
    current.push_back(next);
    sharding.mesh = &mesh;
  }
  return current.size() > before;
}

}  // namespace pronghorn::sharding
