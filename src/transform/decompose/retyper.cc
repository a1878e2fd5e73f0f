#include "transform/decompose/retyper.h"

#include <algorithm>

#include "base/error.h"
#include "graph/rewriter.h"

namespace pronghorn::transform {

using namespace graph;

Region Retyper::run(const Region& region) {
  if (const auto found = done_.find(region); found != done_.end()) return found->second;
  bool changes = false;
  for (const Node& node : region->nodes) {
    changes |= affects(node.type.dtype);
    for (const Region& inner : regions(node.op)) changes |= run(inner) != inner;
  }
  Region result = changes ? rebuild(*region) : region;
  return done_[region] = std::move(result);
}

bool Retyper::needs_lowering(const Function& source, Value value) const {
  const auto is_affected = [&](Value v) { return affects(source.type(v).dtype); };
  const Node& node = source[value];
  for (Value result = value; result <= value + node.result_count; ++result) {
    if (is_affected(result)) return true;
  }
  return std::ranges::any_of(node.operands, is_affected);
}

Region Retyper::rebuild(const Function& source) {
  Builder builder;
  std::vector<Parts> became(source.size());
  for (Value parameter : source.parameters) {
    const ArrayType& type = source.type(parameter);
    for (DType dtype : part_dtypes(type.dtype)) {
      became[parameter].push_back({&builder, builder.parameter({dtype, type.shape})});
    }
  }
  for (Value value = 0; value < source.size(); ++value) {
    const Node& node = source[value];
    if (node.is<Parameter>() || node.is<Result>()) continue;
    builder.set_location(node.location);
    Site site = {builder, source, value, node.op};
    for (Region* inner : regions(site.op)) *inner = done_.at(*inner);
    for (Value operand : node.operands) site.operands.push_back(became[operand]);
    const Parts parts = needs_lowering(source, value) ? lower(site) : copy(site);

    Value result = first_result(source, value);
    for (Tensor part : parts) {
      became[result].push_back(part);
      if (became[result].size() == part_dtypes(source.type(result).dtype).size()) ++result;
    }
    PRONGHORN_CHECK(result == value + 1 + node.result_count);
  }
  Values results;
  for (Value result : source.results) {
    results.insert(results.end(), became[result].begin(), became[result].end());
  }
  return std::move(builder).finish(results);
}

Retyper::Parts Retyper::copy(Site& site) const {
  Values operands;
  for (const Parts& parts : site.operands)
    operands.insert(operands.end(), parts.begin(), parts.end());
  std::vector<ArrayType> types;
  for (const ArrayType& type : result_types(site.source, site.value)) {
    for (DType dtype : part_dtypes(type.dtype)) types.push_back({dtype, type.shape});
  }
  return add(site.builder, std::move(site.op), std::move(operands), types);
}

Retyper::Parts Retyper::add(Builder& builder, Op op, Values operands,
                            std::span<const ArrayType> results) {
  if (!is_tuple(op))
    return {{&builder, builder.add(std::move(op), std::move(operands), results[0])}};
  Parts parts;
  for (Value value : builder.add_tuple(std::move(op), std::move(operands), results)) {
    parts.push_back({&builder, value});
  }
  return parts;
}

}  // namespace pronghorn::transform
