#include "codegen/standalone_object.h"

#include <fmt/core.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include <vector>

#include "base/error.h"
#include "base/hash_map.h"
#include "codegen/object_file.h"
#include "runtime/allocator.h"
#include "standalone/image.h"

namespace pronghorn::codegen {
namespace {

using llvm::Constant;
using Constants = std::vector<Constant*>;

constexpr std::string_view kOldestCpu = kIsas[0] == Isa::kNeon ? "generic" : "x86-64";

class ImageWriter {
 public:
  explicit ImageWriter(llvm::Module& module) : module_(module), b_(module.getContext()) {}

  Constant* write(std::span<const std::string> symbols, std::string_view manifest,
                  std::span<const Bytes> constants) {
    Constants functions;
    for (const std::string& symbol : symbols) {
      llvm::Function* function = module_.getFunction(symbol);
      function->setLinkage(llvm::GlobalValue::InternalLinkage);
      functions.push_back(function);
    }
    Constants addresses;
    for (const Bytes& constant : constants) addresses.push_back(bytes(constant.text()));
    const auto [import_names, imports] = redirect_imports();
    const std::array<Constant*, 7> fields = {bytes(manifest), b_.getInt64(manifest.size()),
                                             list(functions), list(addresses),
                                             import_names,    imports,
                                             null()};
    static_assert(sizeof(standalone::Image) == sizeof(fields));
    return variable(llvm::ConstantStruct::getAnon(fields), false);
  }

  // It passes on its pointers, and then `more`. Any CPU can run it, to be refused politely.
  void forward(const std::string& name, std::string_view callee, llvm::Type* result,
               size_t pointers, const Constants& more) {
    const auto type = [&](size_t count) {
      return llvm::FunctionType::get(result, std::vector<llvm::Type*>(count, b_.getPtrTy()), false);
    };
    auto* function =
        llvm::Function::Create(type(pointers), llvm::Function::ExternalLinkage, name, module_);
    function->setDoesNotThrow();
    function->addFnAttr("target-cpu", kOldestCpu);
    b_.SetInsertPoint(llvm::BasicBlock::Create(b_.getContext(), "", function));
    std::vector<llvm::Value*> arguments;
    for (llvm::Argument& argument : function->args()) arguments.push_back(&argument);
    arguments.insert(arguments.end(), more.begin(), more.end());
    llvm::CallInst* call =
        b_.CreateCall(module_.getOrInsertFunction(callee, type(arguments.size())), arguments);
    call->setTailCall();
    b_.CreateRet(call);
  }

 private:
  Constant* null() { return llvm::ConstantPointerNull::get(b_.getPtrTy()); }

  llvm::GlobalVariable* variable(Constant* value, bool is_constant) {
    return new llvm::GlobalVariable(module_, value->getType(), is_constant,
                                    llvm::GlobalValue::PrivateLinkage, value);
  }

  Constant* bytes(std::string_view data) {
    llvm::GlobalVariable* global =
        variable(llvm::ConstantDataArray::getString(b_.getContext(), data, false), true);
    global->setAlignment(llvm::Align(runtime::kAlignment));
    return global;
  }

  Constant* list(Constants pointers, bool is_constant = true) {
    pointers.push_back(null());
    auto* type = llvm::ArrayType::get(b_.getPtrTy(), pointers.size());
    return variable(llvm::ConstantArray::get(type, pointers), is_constant);
  }

  // Calls go through a table that the library fills in, as it chooses maths functions by the CPU.
  std::pair<Constant*, Constant*> redirect_imports() {
    std::vector<llvm::Function*> imported;
    for (llvm::Function& function : module_) {
      if (function.isDeclaration() && !function.isIntrinsic()) imported.push_back(&function);
    }
    Constant* table = list(Constants(imported.size(), null()), false);
    Constants names;
    for (llvm::Function* function : imported) {
      PRONGHORN_CHECK(standalone::import_address(function->getName()) != nullptr);
      for (llvm::User* user : llvm::make_early_inc_range(function->users())) {
        auto* call = llvm::cast<llvm::CallInst>(user);
        b_.SetInsertPoint(call);
        call->setCalledOperand(b_.CreateLoad(
            b_.getPtrTy(), b_.CreateConstGEP1_64(b_.getPtrTy(), table, names.size())));
      }
      names.push_back(
          variable(llvm::ConstantDataArray::getString(b_.getContext(), function->getName()), true));
      function->eraseFromParent();
    }
    return {list(names), table};
  }

  llvm::Module& module_;
  llvm::IRBuilder<> b_;
};

}  // namespace

std::string compile_standalone(std::string_view name, std::span<loops::Function> functions,
                               std::string_view manifest, std::span<const Bytes> constants,
                               const Target& target) {
  // Each symbol is the function's label, for profilers and debuggers. Equal functions share one.
  std::vector<std::string> symbols;
  std::vector<Definition> definitions;
  HashMap<std::pair<std::vector<loops::Instruction>, std::vector<int32_t>>, std::string> known;
  for (loops::Function& function : functions) {
    function.is_hot = true;
    function.origins = {};
    const auto [entry, is_new] =
        known.try_emplace({function.instructions, function.masks},
                          fmt::format("{}.{} {}", name, symbols.size(), function.label));
    symbols.push_back(entry->second);
    if (is_new) definitions.push_back({entry->second, &function});
  }
  return compile_object(definitions, target, [&](llvm::Module& module) {
    ImageWriter writer(module);
    Constant* image = writer.write(symbols, manifest, constants);
    llvm::LLVMContext& context = module.getContext();
    writer.forward(fmt::format("{}_run", name), standalone::kRunSymbol,
                   llvm::Type::getInt32Ty(context), 2, {image});
    writer.forward(fmt::format("{}_error", name), standalone::kErrorSymbol,
                   llvm::PointerType::get(context, 0), 0, {});
  });
}

}  // namespace pronghorn::codegen
