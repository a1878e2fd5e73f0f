#include "codegen/primitives.h"

#include <llvm/IR/Intrinsics.h>
#include <llvm/IR/PatternMatch.h>

#include <cmath>

#include "base/error.h"

namespace pronghorn::codegen {
namespace {

using enum Primitive;
using llvm::Value;
namespace intrinsic = llvm::Intrinsic;
namespace pattern = llvm::PatternMatch;

class Emitter {
 public:
  Emitter(llvm::IRBuilder<>& builder, const Target& target, const Value* sample)
      : b_(builder), target_(target) {
    const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(sample->getType());
    lanes_ = vector != nullptr ? static_cast<int>(vector->getNumElements()) : 1;
  }

  Value* integer(Primitive op, DType dtype, Value* x, Value* y) {
    const bool sign = is_signed(dtype);
    switch (op) {
      case kAdd: return b_.CreateAdd(x, y);
      case kSub: return b_.CreateSub(x, y);
      case kMul: return b_.CreateMul(x, y);
      case kDiv:
      case kRem: return divide(op, dtype, x, y);
      case kNeg: return b_.CreateNeg(x);
      case kAbs: return b_.CreateBinaryIntrinsic(intrinsic::abs, x, b_.getFalse());
      case kMin: return b_.CreateBinaryIntrinsic(sign ? intrinsic::smin : intrinsic::umin, x, y);
      case kMax: return b_.CreateBinaryIntrinsic(sign ? intrinsic::smax : intrinsic::umax, x, y);
      case kAnd: return b_.CreateAnd(x, y);
      case kOr: return b_.CreateOr(x, y);
      case kXor: return b_.CreateXor(x, y);
      case kNot: return b_.CreateNot(x);
      case kShiftLeft:
      case kShiftRightLogical:
      case kShiftRightArithmetic: return shift(op, dtype, x, y);
      case kPopCount: return b_.CreateUnaryIntrinsic(intrinsic::ctpop, x);
      case kLeadingZeros: return b_.CreateBinaryIntrinsic(intrinsic::ctlz, x, b_.getFalse());
      case kEq: return b_.CreateICmpEQ(x, y);
      case kNe: return b_.CreateICmpNE(x, y);
      case kLt: return sign ? b_.CreateICmpSLT(x, y) : b_.CreateICmpULT(x, y);
      case kLe: return sign ? b_.CreateICmpSLE(x, y) : b_.CreateICmpULE(x, y);
      default: PRONGHORN_UNREACHABLE();
    }
  }

  Value* floating(Primitive op, DType dtype, Value* x, Value* y, Value* z) {
    switch (op) {
      case kAdd: return b_.CreateFAdd(x, y);
      case kSub: return b_.CreateFSub(x, y);
      case kMul: return b_.CreateFMul(x, y);
      case kDiv: return b_.CreateFDiv(x, y);
      case kMulAdd:
        if (!target_.has_fma) return b_.CreateFAdd(b_.CreateFMul(x, y), z);
        [[fallthrough]];
      case kFma: return b_.CreateIntrinsic(intrinsic::fma, {x->getType()}, {x, y, z});
      case kNeg: return b_.CreateFNeg(x);
      case kAbs: return b_.CreateUnaryIntrinsic(intrinsic::fabs, x);
      case kMin:
      case kMax: return extremum(op == kMax, dtype, x, y);
      case kEq: return b_.CreateFCmpOEQ(x, y);
      case kNe: return b_.CreateFCmpUNE(x, y);
      case kLt: return b_.CreateFCmpOLT(x, y);
      case kLe: return b_.CreateFCmpOLE(x, y);
      case kFloor: return b_.CreateUnaryIntrinsic(intrinsic::floor, x);
      case kCeil: return b_.CreateUnaryIntrinsic(intrinsic::ceil, x);
      case kRoundEven: return b_.CreateUnaryIntrinsic(intrinsic::roundeven, x);
      case kCopySign: return b_.CreateBinaryIntrinsic(intrinsic::copysign, x, y);
      case kSqrt: return b_.CreateUnaryIntrinsic(intrinsic::sqrt, x);
      default: PRONGHORN_UNREACHABLE();
    }
  }

  Value* convert(Value* x, DType from, DType to) {
    if (from == DType::kBF16) {
      return b_.CreateBitCast(b_.CreateShl(b_.CreateZExt(x, type(DType::kU32)), 16), type(to));
    }
    if (to == DType::kBF16) return round_to_bfloat(x);
    if (from == DType::kF16) return b_.CreateFPExt(b_.CreateBitCast(x, half_type(x)), type(to));
    if (to == DType::kF16) return b_.CreateBitCast(b_.CreateFPTrunc(x, half_type(x)), type(to));
    if (to == DType::kBool) {
      Value* zero = llvm::Constant::getNullValue(x->getType());
      return is_float(from) ? b_.CreateFCmpUNE(x, zero) : b_.CreateICmpNE(x, zero);
    }
    if (is_float(from)) return is_float(to) ? b_.CreateFPCast(x, type(to)) : saturate(x, from, to);
    if (!is_float(to)) return b_.CreateIntCast(x, type(to), is_signed(from));
    if (from == DType::kBool) return b_.CreateSelect(x, real(to, 1), real(to, 0));
    return is_signed(from) ? b_.CreateSIToFP(x, type(to)) : b_.CreateUIToFP(x, type(to));
  }

  llvm::Type* type(DType dtype) { return value_type(b_.getContext(), dtype, lanes_); }

 private:
  llvm::Type* half_type(const Value* like) {
    return like->getType()->getWithNewType(b_.getHalfTy());
  }
  Value* bits(Scalar value) { return llvm::ConstantInt::get(type(value.dtype), value.bits); }
  Value* whole(DType dtype, int64_t value) { return bits(Scalar::of_int(dtype, value)); }
  Value* real(DType dtype, double value) { return llvm::ConstantFP::get(type(dtype), value); }

  static bool is_true(Value* x) { return pattern::match(x, pattern::m_One()); }
  static bool is_false(Value* x) { return pattern::match(x, pattern::m_Zero()); }
  Value* select(Value* p, Value* x, Value* y) {
    return is_true(p) ? x : is_false(p) ? y : b_.CreateSelect(p, x, y);
  }

  // No CPU divides vectors of integers. With bits to spare, a float quotient truncates exactly.
  Value* divide_as_floats(DType dtype, Value* x, Value* y) {
    const DType wide = bit_width(dtype) == 8 ? DType::kF32 : DType::kF64;
    Value* quotient = b_.CreateFDiv(convert(x, dtype, wide), convert(y, dtype, wide));
    return is_signed(dtype) ? b_.CreateFPToSI(quotient, type(dtype))
                            : b_.CreateFPToUI(quotient, type(dtype));
  }

  // The two divisors that would trap are replaced by 1, and their results put right afterwards.
  Value* divide(Primitive op, DType dtype, Value* x, Value* y) {
    Value* by_zero = b_.CreateICmpEQ(y, whole(dtype, 0));
    Value* by_minus_one =
        is_signed(dtype) ? b_.CreateICmpEQ(y, whole(dtype, -1)) : whole(DType::kBool, 0);
    Value* safe = select(b_.CreateOr(by_zero, by_minus_one), whole(dtype, 1), y);
    const bool by_floats = lanes_ > 1 && bit_width(dtype) <= 32 && !llvm::isa<llvm::Constant>(y);
    if (op == kRem && !by_floats) {
      return select(by_zero, x, is_signed(dtype) ? b_.CreateSRem(x, safe) : b_.CreateURem(x, safe));
    }
    Value* quotient = by_floats          ? divide_as_floats(dtype, x, safe)
                      : is_signed(dtype) ? b_.CreateSDiv(x, safe)
                                         : b_.CreateUDiv(x, safe);
    if (op == kRem) return select(by_zero, x, b_.CreateSub(x, b_.CreateMul(quotient, safe)));
    if (!is_false(by_minus_one)) quotient = select(by_minus_one, b_.CreateNeg(x), quotient);
    return select(by_zero, whole(dtype, -1), quotient);
  }

  Value* shift(Primitive op, DType dtype, Value* x, Value* y) {
    Value* in_range = b_.CreateICmpULT(y, whole(dtype, bit_width(dtype)));
    if (op == kShiftRightArithmetic) {
      return b_.CreateAShr(x, select(in_range, y, whole(dtype, bit_width(dtype) - 1)));
    }
    return select(in_range, op == kShiftLeft ? b_.CreateShl(x, y) : b_.CreateLShr(x, y),
                  whole(dtype, 0));
  }

  // On x86, select(x < y, x, y) is one instruction, but gives y for NaNs and for two zeros. Taking
  // it both ways round and joining the bits settles those.
  Value* extremum(bool largest, DType dtype, Value* x, Value* y) {
    if (target_.isa == Isa::kNeon) {
      return b_.CreateBinaryIntrinsic(largest ? intrinsic::maximum : intrinsic::minimum, x, y);
    }
    const auto pick = [&](Value* a, Value* b) {
      return b_.CreateSelect(largest ? b_.CreateFCmpOGT(a, b) : b_.CreateFCmpOLT(a, b), a, b);
    };
    const llvm::APFloat* bound = nullptr;
    if (pattern::match(y, pattern::m_APFloat(bound)) && !bound->isNaN()) {
      if (!bound->isZero() || bound->isNegative() == largest) return pick(y, x);
      return b_.CreateSelect(largest ? b_.CreateFCmpOLE(x, y) : b_.CreateFCmpOGE(x, y), y, x);
    }
    if (lanes_ == 1) {
      // Scalar bit operations would leave the vector unit, so a scalar borrows a whole vector.
      const int lanes = 16 / byte_width(dtype);
      Value* none = llvm::PoisonValue::get(value_type(b_.getContext(), dtype, lanes));
      Value* wide = Emitter(b_, target_, none)
                        .extremum(largest, dtype, b_.CreateInsertElement(none, x, uint64_t{0}),
                                  b_.CreateInsertElement(none, y, uint64_t{0}));
      return b_.CreateExtractElement(wide, uint64_t{0});
    }
    llvm::Type* raw = type(dtype_of(kUnsigned, bit_width(dtype)));
    Value* first = b_.CreateBitCast(pick(x, y), raw);
    Value* second = b_.CreateBitCast(pick(y, x), raw);
    if (!largest) return b_.CreateBitCast(b_.CreateOr(first, second), type(dtype));
    Value* nan = b_.CreateSExt(b_.CreateFCmpUNO(x, y), raw);
    return b_.CreateBitCast(b_.CreateOr(b_.CreateAnd(first, second), nan), type(dtype));
  }

  Value* saturate(Value* x, DType from, DType to) {
    Value* lowest = real(from, Scalar::lowest(to).to_double());
    Value* too_high = real(from, std::ldexp(1.0, bit_width(to) - (is_signed(to) ? 1 : 0)));
    Value* raised = b_.CreateSelect(b_.CreateFCmpOGT(x, lowest), x, lowest);
    Value* result =
        is_signed(to) ? b_.CreateFPToSI(raised, type(to)) : b_.CreateFPToUI(raised, type(to));
    result = b_.CreateSelect(b_.CreateFCmpOGE(x, too_high), bits(Scalar::highest(to)), result);
    return is_signed(to) ? b_.CreateSelect(b_.CreateFCmpUNO(x, x), whole(to, 0), result) : result;
  }

  // To nearest, ties to even. A NaN is made quiet, or truncating might leave an infinity.
  Value* round_to_bfloat(Value* x) {
    Value* raw = b_.CreateBitCast(x, type(DType::kU32));
    Value* half = b_.CreateAdd(b_.CreateAnd(b_.CreateLShr(raw, 16), 1), whole(DType::kU32, 0x7FFF));
    Value* rounded = b_.CreateSelect(b_.CreateFCmpUNO(x, x), b_.CreateOr(raw, 0x400000),
                                     b_.CreateAdd(raw, half));
    return b_.CreateTrunc(b_.CreateLShr(rounded, 16), type(DType::kBF16));
  }

  llvm::IRBuilder<>& b_;
  const Target& target_;
  int lanes_;
};

}  // namespace

llvm::Type* value_type(llvm::LLVMContext& context, DType dtype, int lanes) {
  llvm::Type* element = llvm::Type::getIntNTy(context, bit_width(dtype));
  if (dtype == DType::kF32) element = llvm::Type::getFloatTy(context);
  if (dtype == DType::kF64) element = llvm::Type::getDoubleTy(context);
  return lanes == 1 ? element : llvm::FixedVectorType::get(element, lanes);
}

llvm::Value* emit_primitive(llvm::IRBuilder<>& builder, const Target& target, Primitive op,
                            DType operand, DType result, std::span<llvm::Value* const> operands) {
  Emitter emitter(builder, target, operands[0]);
  if (op == kSelect) return builder.CreateSelect(operands[0], operands[1], operands[2]);
  if (op == kBitcast) return builder.CreateBitCast(operands[0], emitter.type(result));
  if (op == kConvert) return emitter.convert(operands[0], operand, result);
  PRONGHORN_CHECK(is_native(operand));
  if (is_float(operand))
    return emitter.floating(op, operand, operands[0], operands[1], operands[2]);
  return emitter.integer(op, operand, operands[0], operands[1]);
}

}  // namespace pronghorn::codegen
