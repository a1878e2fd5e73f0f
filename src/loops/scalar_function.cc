#include "loops/scalar_function.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "base/error.h"
#include "maths/definitions.h"

namespace pronghorn::loops {
namespace {

using graph::Value;

bool needs_library(Primitive op, DType dtype) {
  return is_elementary(op) || (op == Primitive::kRem && is_float(dtype));
}

Ref emit_undefined(CodeBuilder& code, Primitive op, DType result, std::span<const Ref> operands) {
  const auto operand = [&](size_t i) { return i < operands.size() ? operands[i] : kNoRef; };
  if (is_cast(op)) return code.cast(op, operand(0), result);
  if (needs_library(op, result)) return code.library(op, operand(0), operand(1));
  return code.apply(op, operand(0), operand(1), operand(2));
}

class Inliner {
 public:
  // In a definition, an elementary function means the library's.
  Inliner(CodeBuilder& code, const graph::Function& function, bool is_definition)
      : code_(code), function_(function), is_definition_(is_definition), refs_(function.size()) {}

  Refs run(std::span<const Ref> arguments) {
    for (Value value = 0; value < function_.size(); ++value) {
      const graph::Node& node = function_[value];
      if (const auto* parameter = node.get_if<graph::Parameter>()) {
        refs_[value] = arguments[parameter->index];
      } else {
        refs_[value] = is_library_call(value) ? kNoRef : emit(node);
      }
    }
    Refs results;
    for (Value result : function_.results) results.push_back(get(result));
    return results;
  }

 private:
  bool is_library_call(Value value) const {
    const auto* op = function_[value].get_if<graph::Elementwise>();
    return is_definition_ && op != nullptr &&
           needs_library(op->primitive, function_.type(value).dtype);
  }

  // A library call is emitted where it is used, which may be inside a branch.
  Ref get(Value value) { return refs_[value] != kNoRef ? refs_[value] : emit(function_[value]); }

  Ref emit(const graph::Node& node) {
    if (const auto* constant = node.get_if<graph::ScalarConstant>()) {
      return code_.constant(constant->value);
    }
    if (node.type.size() == 1 && (node.is<graph::View>() || node.is<graph::Barrier>())) {
      return get(node.operands[0]);
    }
    if (!node.is<graph::Elementwise>()) {
      fail(Code::kUnimplemented,
           "Pronghorn does not support {} inside a reduction or scatter region", op_name(node.op));
    }
    const Primitive op = node.as<graph::Elementwise>().primitive;
    if (op == Primitive::kSelect) {
      if (is_library_call(node.operands[1])) return select_rarely(node, 1);
      if (is_library_call(node.operands[2])) return select_rarely(node, 2);
    }
    Refs operands;
    for (Value operand : node.operands) operands.push_back(get(operand));
    return (is_definition_ ? emit_undefined : emit_primitive)(code_, op, node.type.dtype, operands);
  }

  // Makes the call in operand `arm` only if some lane selects it.
  Ref select_rarely(const graph::Node& node, int arm) {
    Ref wanted = get(node.operands[0]);
    if (arm == 2) wanted = code_.apply(Primitive::kNot, wanted);
    const Ref usual = get(node.operands[3 - arm]);
    int lanes = std::max(code_.lanes(wanted), code_.lanes(usual));
    for (Value operand : function_[node.operands[arm]].operands) {
      lanes = std::max(lanes, code_.lanes(get(operand)));
    }
    const Pointer result{code_.stack(int64_t{lanes} * byte_width(node.type.dtype))};
    code_.store(result, code_.spread(usual, lanes));
    code_.open(Opcode::kRarely, code_.any(wanted));
    const Ref chosen = code_.apply(Primitive::kSelect, wanted, get(node.operands[arm]), usual);
    code_.store(result, code_.spread(chosen, lanes));
    code_.close();
    return code_.reload(result, node.type.dtype, lanes);
  }

  CodeBuilder& code_;
  const graph::Function& function_;
  bool is_definition_;
  std::vector<Ref> refs_;
};

}  // namespace

Ref emit_primitive(CodeBuilder& code, Primitive op, DType result, std::span<const Ref> operands) {
  if (needs_library(op, result)) {
    if (const graph::Function* definition = maths::definition(op, result, code.target())) {
      return Inliner(code, *definition, true).run(operands)[0];
    }
  }
  return emit_undefined(code, op, result, operands);
}

Refs emit_call(CodeBuilder& code, const graph::Function& function, std::span<const Ref> arguments) {
  return Inliner(code, function, false).run(arguments);
}

}  // namespace pronghorn::loops
