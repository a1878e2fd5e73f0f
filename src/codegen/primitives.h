#pragma once

#include <llvm/IR/IRBuilder.h>

#include <span>

#include "base/primitive.h"
#include "base/target.h"

namespace pronghorn::codegen {

// The type of a value in registers. A bool is an i1, and a 16-bit float is its bits.
llvm::Type* value_type(llvm::LLVMContext& context, DType dtype, int lanes);

// Anything but an elementary function, with every input defined: LLVM's poison never arises.
llvm::Value* emit_primitive(llvm::IRBuilder<>& builder, const Target& target, Primitive op,
                            DType operand, DType result, std::span<llvm::Value* const> operands);

}  // namespace pronghorn::codegen
