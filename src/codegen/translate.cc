#include "codegen/translate.h"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>

#include <bit>
#include <vector>

#include "base/error.h"
#include "base/shape.h"
#include "codegen/line_table.h"
#include "codegen/primitives.h"
#include "maths/library.h"

namespace pronghorn::codegen {
namespace {

using llvm::BasicBlock;
using llvm::Value;
using loops::Instruction;
using loops::kNoRef;
using loops::Opcode;

class Translator {
 public:
  Translator(const loops::Function& source, std::string_view symbol, const Target& target,
             llvm::Module& module)
      : source_(source), target_(target), module_(module), b_(module.getContext()) {
    auto* type = llvm::FunctionType::get(
        b_.getInt32Ty(), {b_.getPtrTy(), b_.getInt64Ty(), b_.getInt64Ty(), b_.getPtrTy()}, false);
    function_ = llvm::Function::Create(type, llvm::Function::ExternalLinkage, symbol, module);
    function_->setDoesNotThrow();
    b_.SetInsertPoint(new_block());
  }

  void run() {
    values_.reserve(source_.instructions.size());
    const LineMarker lines(source_, *function_);
    for (const Instruction& instruction : source_.instructions) {
      lines.mark(b_, static_cast<loops::Ref>(values_.size()));
      values_.push_back(emit(instruction));
    }
    b_.CreateRet(b_.getInt32(0));
  }

 private:
  struct Scope {
    const Instruction* opener;
    BasicBlock* header = nullptr;  // of a loop
    BasicBlock* after = nullptr;
    llvm::PHINode* counter = nullptr;
    llvm::SwitchInst* choice = nullptr;
  };

  Value* frame() const { return function_->getArg(0); }
  Value* run_state() const { return function_->getArg(3); }
  Value* operand(const Instruction& i, int n) const {
    return i.operands[n] == kNoRef ? nullptr : values_[i.operands[n]];
  }
  llvm::Type* type(DType dtype, int lanes) { return value_type(b_.getContext(), dtype, lanes); }
  llvm::Type* memory_type(DType dtype, int lanes) {
    return type(dtype == DType::kBool ? DType::kU8 : dtype, lanes);
  }
  BasicBlock* new_block() { return BasicBlock::Create(b_.getContext(), "", function_); }
  llvm::MDNode* unlikely() {
    return llvm::MDBuilder(b_.getContext()).createUnlikelyBranchWeights();
  }

  // Blocks are laid out as they are entered.
  void continue_in(BasicBlock* block) {
    block->moveAfter(b_.GetInsertBlock());
    b_.SetInsertPoint(block);
  }

  Value* emit(const Instruction& i) {
    Value* a = operand(i, 0);
    Value* b = operand(i, 1);
    switch (i.opcode) {
      case Opcode::kConstant: return constant(i);
      case Opcode::kLaneNumbers: return b_.CreateStepVector(type(i.dtype, i.lanes));
      case Opcode::kPrimitive:
        return emit_primitive(b_, target_, i.primitive, source_.instructions[i.operands[0]].dtype,
                              i.dtype, std::array{a, b, operand(i, 2)});
      case Opcode::kLibrary: return call_library(i, a, b);
      case Opcode::kSplat: return b_.CreateVectorSplat(i.lanes, a);
      case Opcode::kShuffle:
        return b_.CreateShuffleVector(a, b != nullptr ? b : llvm::PoisonValue::get(a->getType()),
                                      llvm::ArrayRef(source_.masks).slice(i.imm, i.lanes));
      case Opcode::kExtract: return b_.CreateExtractElement(a, i.imm);
      case Opcode::kAny: return b_.CreateOrReduce(a);
      case Opcode::kBegin: return function_->getArg(1);
      case Opcode::kEnd: return function_->getArg(2);
      case Opcode::kSlot:
        return b_.CreateLoad(b_.getPtrTy(), b_.CreateConstGEP1_64(b_.getPtrTy(), frame(), i.imm));
      case Opcode::kStack: return allocate(i.imm);
      case Opcode::kOffset: return b_.CreateGEP(b_.getIntNTy(8 * i.imm), a, b);
      case Opcode::kLoad:
        return from_memory(
            i, b_.CreateAlignedLoad(memory_type(i.dtype, i.lanes), address(i), alignment(i)));
      case Opcode::kGather:
        return from_memory(
            i, b_.CreateMaskedGather(memory_type(i.dtype, i.lanes), address(i), alignment(i)));
      case Opcode::kStore:
        return b_.CreateAlignedStore(b_.CreateZExt(operand(i, 2), memory_type(i.dtype, i.lanes)),
                                     address(i), alignment(i));
      case Opcode::kCopy:
        return b_.CreateMemCpyInline(a, llvm::Align(1), b, llvm::Align(1), b_.getInt64(i.imm));
      case Opcode::kLaunch:
        return call_runtime("pronghorn_launch", {run_state(), frame(), b_.getInt64(i.imm)});
      case Opcode::kBreakUnless: return branch_unless(a, scopes_.back().after);
      case Opcode::kClose: return close();
      default: return open(i, a);
    }
  }

  Value* constant(const Instruction& i) {
    const DType raw = i.dtype == DType::kBool ? i.dtype : dtype_of(kUnsigned, bit_width(i.dtype));
    return b_.CreateBitCast(
        llvm::ConstantInt::get(type(raw, i.lanes), static_cast<uint64_t>(i.imm)),
        type(i.dtype, i.lanes));
  }

  Value* allocate(int64_t bytes) {
    BasicBlock& entry = function_->getEntryBlock();
    llvm::IRBuilder<> prologue(&entry, entry.begin());
    llvm::AllocaInst* memory = prologue.CreateAlloca(llvm::ArrayType::get(b_.getInt8Ty(), bytes));
    memory->setAlignment(llvm::Align(std::min<uint64_t>(std::bit_ceil<uint64_t>(bytes), 16)));
    // LLVM 22's SROA can join partial vector stores before their values exist, if loads and stores
    // are the memory's only users.
    if (source_.is_hot) prologue.CreateLifetimeStart(memory);
    return memory;
  }

  static llvm::Align alignment(const Instruction& i) { return llvm::Align(byte_width(i.dtype)); }

  Value* address(const Instruction& i) {
    Value* at = operand(i, 0);
    if (i.imm != 0) at = b_.CreatePtrAdd(at, b_.getInt64(i.imm));
    if (operand(i, 1) == nullptr) return at;
    if (i.opcode == Opcode::kGather)
      return b_.CreateGEP(memory_type(i.dtype, 1), at, operand(i, 1));
    // The constant goes last, where instruction selection makes it a displacement.
    at = b_.CreateGEP(memory_type(i.dtype, 1), operand(i, 0), operand(i, 1));
    return i.imm != 0 ? b_.CreatePtrAdd(at, b_.getInt64(i.imm)) : at;
  }

  Value* from_memory(const Instruction& i, Value* loaded) {
    return i.dtype == DType::kBool ? b_.CreateIsNotNull(loaded) : loaded;
  }

  Value* call(std::string_view symbol, llvm::Type* result, llvm::ArrayRef<Value*> arguments) {
    llvm::SmallVector<llvm::Type*, 3> types;
    for (const Value* argument : arguments) types.push_back(argument->getType());
    return b_.CreateCall(
        module_.getOrInsertFunction(symbol, llvm::FunctionType::get(result, types, false)),
        arguments);
  }

  Value* call_library_by_lane(const Instruction& i, Value* a, Value* b) {
    Value* result = llvm::PoisonValue::get(type(i.dtype, i.lanes));
    for (int lane = 0; lane < i.lanes; ++lane) {
      llvm::SmallVector<Value*, 2> arguments;
      for (Value* whole : {a, b}) {
        if (whole != nullptr) arguments.push_back(b_.CreateExtractElement(whole, lane));
      }
      const std::string symbol = maths::library_symbol(i.primitive, i.dtype, 1);
      result = b_.CreateInsertElement(result, call(symbol, type(i.dtype, 1), arguments), lane);
    }
    return result;
  }

  // The library takes scalars and whole vectors, so other widths go piece by piece.
  Value* call_library(const Instruction& i, Value* a, Value* b) {
    if (i.lanes > 1 && !maths::library_takes_vectors(i.primitive, target_)) {
      return call_library_by_lane(i, a, b);
    }
    const int width = byte_width(i.dtype);
    const int lanes = i.lanes == 1 ? 1
                                   : std::clamp<int>(std::bit_ceil<unsigned>(i.lanes), 16 / width,
                                                     target_.vector_bytes / width);
    llvm::SmallVector<Value*, 4> pieces;
    for (int first = 0; first < i.lanes; first += lanes) {
      llvm::SmallVector<int, 16> mask;
      for (int lane = 0; lane < lanes; ++lane) mask.push_back(std::min(first + lane, i.lanes - 1));
      llvm::SmallVector<Value*, 2> arguments;
      for (Value* whole : {a, b}) {
        if (whole == nullptr) continue;
        arguments.push_back(lanes == i.lanes ? whole : b_.CreateShuffleVector(whole, mask));
      }
      pieces.push_back(call(maths::library_symbol(i.primitive, i.dtype, lanes),
                            type(i.dtype, lanes), arguments));
    }
    if (lanes == i.lanes) return pieces[0];
    Value* joined = pieces.size() == 1 ? pieces[0] : llvm::concatenateVectors(b_, pieces);
    return b_.CreateShuffleVector(joined, llvm::createSequentialMask(0, i.lanes, 0));
  }

  Value* branch_unless(Value* condition, BasicBlock* otherwise) {
    BasicBlock* next = new_block();
    b_.CreateCondBr(condition, next, otherwise);
    continue_in(next);
    return nullptr;
  }

  Value* call_runtime(std::string_view symbol, llvm::ArrayRef<Value*> arguments) {
    if (failure_ == nullptr) {
      failure_ = new_block();
      llvm::IRBuilder<>(failure_).CreateRet(b_.getInt32(1));
    }
    return branch_unless(b_.CreateIsNull(call(symbol, b_.getInt32Ty(), arguments)), failure_);
  }

  Value* open(const Instruction& i, Value* a) {
    Scope scope{&i};
    BasicBlock* before = b_.GetInsertBlock();
    if (i.opcode == Opcode::kBranch) {
      const Scope& outer = scopes_.back();
      BasicBlock* branch = new_block();
      const int64_t number = outer.choice->getNumCases();
      if (number + 1 < outer.opener->imm) {
        outer.choice->addCase(b_.getInt32(number), branch);
      } else {
        outer.choice->setDefaultDest(branch);
      }
      scope.after = outer.after;
      continue_in(branch);
    } else if (i.opcode == Opcode::kSwitch) {
      scope.after = new_block();
      scope.choice = b_.CreateSwitch(a, scope.after);
    } else {
      scope.header = new_block();
      scope.after = new_block();
      if (i.opcode == Opcode::kFor || i.opcode == Opcode::kLoop) {
        b_.CreateBr(scope.header);
      } else {
        b_.CreateCondBr(a, scope.header, scope.after,
                        i.opcode == Opcode::kRarely ? unlikely() : nullptr);
      }
      continue_in(scope.header);
    }
    if (i.opcode == Opcode::kFor) {
      scope.counter = b_.CreatePHI(b_.getInt64Ty(), 2);
      scope.counter->addIncoming(a, before);
    }
    scopes_.push_back(scope);
    return scope.counter;
  }

  Value* close() {
    const Scope scope = scopes_.back();
    scopes_.pop_back();
    const Opcode opcode = scope.opener->opcode;
    if (opcode == Opcode::kFor) {
      Value* next = b_.CreateNSWAdd(scope.counter, b_.getInt64(scope.opener->imm));
      scope.counter->addIncoming(next, b_.GetInsertBlock());
      b_.CreateCondBr(b_.CreateICmpSLT(next, operand(*scope.opener, 1)), scope.header, scope.after);
    } else if (opcode == Opcode::kLoop) {
      Value* flag = b_.CreateLoad(b_.getInt32Ty(), b_.CreateLoad(b_.getPtrTy(), run_state()), true);
      BasicBlock* attend = new_block();
      b_.CreateCondBr(b_.CreateIsNotNull(flag), attend, scope.header, unlikely());
      continue_in(attend);
      call_runtime("pronghorn_attend", {run_state()});
      b_.CreateBr(scope.header);
    } else if (opcode != Opcode::kSwitch) {
      b_.CreateBr(scope.after);
    }
    if (opcode != Opcode::kBranch) continue_in(scope.after);
    return nullptr;
  }

  const loops::Function& source_;
  const Target& target_;
  llvm::Module& module_;
  llvm::IRBuilder<> b_;
  llvm::Function* function_;
  BasicBlock* failure_ = nullptr;
  std::vector<Value*> values_;
  std::vector<Scope> scopes_;
};

}  // namespace

void translate(const loops::Function& function, std::string_view symbol, const Target& target,
               llvm::Module& module) {
  Translator(function, symbol, target, module).run();
}

}  // namespace pronghorn::codegen
