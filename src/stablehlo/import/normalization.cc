// Batch normalization, as the specification writes it out.

#include <array>

#include "stablehlo/import/rules.h"

namespace pronghorn::stablehlo {
namespace {

// Moves between an array and vectors of one number per feature.
class Features {
 public:
  explicit Features(Instruction& op)
      : shape_(op.operand(0).shape()),
        axis_(op.attributes().axis("feature_index", std::ssize(shape_))),
        epsilon_(constant(op.builder(), op.attributes().get<Scalar>("epsilon"))) {}

  Tensor spread(Tensor vector) const { return broadcast(vector, shape_, {axis_}); }
  Tensor total(Tensor x) const { return sum(x, others()); }
  Tensor mean(Tensor x) const { return total(x) / product(pick(shape_, others())); }
  Tensor deviation(Tensor variance) const {
    return apply(Primitive::kSqrt, variance + convert(epsilon_, variance.dtype()));
  }
  Tensor standardize(Tensor x, Tensor mean, Tensor variance) const {
    return (x - spread(mean)) / spread(deviation(variance));
  }

 private:
  Dims others() const { return other_axes(std::ssize(shape_), {{axis_}}); }

  Dims shape_;
  int64_t axis_;
  Tensor epsilon_;
};

// The first three operands are the array, the scale and the offset.
Tensor normalize(Instruction& op, const Features& features, Tensor mean, Tensor variance) {
  return features.spread(op.operand(1)) * features.standardize(op.operand(0), mean, variance) +
         features.spread(op.operand(2));
}

Tensors lower_inference(Instruction& op) {
  return {normalize(op, Features(op), op.operand(3), op.operand(4))};
}

Tensors lower_training(Instruction& op) {
  const Features features(op);
  const Tensor mean = features.mean(op.operand(0));
  const Tensor centred = op.operand(0) - features.spread(mean);
  const Tensor variance = features.mean(centred * centred);
  return {normalize(op, features, mean, variance), mean, variance};
}

Tensors lower_grad(Instruction& op) {
  const Features features(op);
  const Tensor variance = op.operand(3);
  const Tensor slope = op.operand(4);
  const Tensor standard = features.standardize(op.operand(0), op.operand(2), variance);
  const Tensor projected = slope - features.spread(features.mean(slope)) -
                           standard * features.spread(features.mean(slope * standard));
  return {features.spread(op.operand(1) / features.deviation(variance)) * projected,
          features.total(slope * standard), features.total(slope)};
}

constexpr auto kRules = std::to_array<Rule>({
    {"stablehlo.batch_norm_grad", lower_grad},
    {"stablehlo.batch_norm_inference", lower_inference},
    {"stablehlo.batch_norm_training", lower_training},
});

}  // namespace

Rules normalization_rules() { return kRules; }

}  // namespace pronghorn::stablehlo
