#include "schedule/contraction.h"

namespace pronghorn::schedule {

runtime::ContractionSpec describe_contraction(const graph::Function& function, graph::Value value,
                                              const Dims& lhs, const Dims& rhs,
                                              const Dims& result) {
  const graph::Node& node = function[value];
  const auto& dot = node.as<graph::Dot>();
  runtime::ContractionSpec spec;
  size_t next = 0;
  const auto result_axis = [&](int64_t lhs_stride, int64_t rhs_stride) {
    const size_t axis = next++;
    return runtime::ContractionSpec::Axis{node.type.shape[axis], lhs_stride, rhs_stride,
                                          result[axis]};
  };
  for (size_t i = 0; i < dot.lhs_batch.size(); ++i) {
    spec.batch.push_back(result_axis(lhs[dot.lhs_batch[i]], rhs[dot.rhs_batch[i]]));
  }
  for (int64_t axis : other_axes(std::ssize(lhs), join(dot.lhs_batch, dot.lhs_contracting))) {
    spec.m.push_back(result_axis(lhs[axis], 0));
  }
  for (int64_t axis : other_axes(std::ssize(rhs), join(dot.rhs_batch, dot.rhs_contracting))) {
    spec.n.push_back(result_axis(0, rhs[axis]));
  }
  for (size_t i = 0; i < dot.lhs_contracting.size(); ++i) {
    const int64_t axis = dot.lhs_contracting[i];
    spec.k.push_back(
        {function.type(node.operands[0]).shape[axis], lhs[axis], rhs[dot.rhs_contracting[i]], 0});
  }
  return spec;
}

}  // namespace pronghorn::schedule
