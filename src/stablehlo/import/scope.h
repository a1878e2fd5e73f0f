#pragma once

#include <span>

#include "base/hash_map.h"
#include "stablehlo/import/tensors.h"

namespace pronghorn::stablehlo {

// A function being built. StableHLO's regions see the values around them while the graph's are
// closed, so what a region uses from outside becomes a further parameter.
class Scope {
 public:
  Scope() = default;
  // The regions of one op share `captures`, the values of `parent` that follow their own
  // parameters.
  Scope(Scope& parent, Tensors& captures) : parent_(&parent), captures_(&captures) {}
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope() = default;

  Builder& builder() { return builder_; }
  // `x`, of this scope or one around it, as a value of this one.
  Tensor local(Tensor x);
  Region finish(std::span<const Tensor> results);

 private:
  Tensor capture(Tensor outer);
  void declare_captures();

  Builder builder_;
  Scope* parent_ = nullptr;
  Tensors* captures_ = nullptr;
  Tensors capture_parameters_;
  HashMap<graph::Value, Tensor> locals_;  // by the parent's value
};

}  // namespace pronghorn::stablehlo
