#include "codegen/object_file.h"

#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>

#include <llvm/MC/TargetRegistry.h>
#include <llvm/Pass.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/ErrorHandling.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/Transforms/Scalar.h>

#include <sys/mman.h>

#include <array>
#include <memory>
#include <mutex>
#include <new>

#include "base/error.h"
#include "codegen/abandon.h"
#include "codegen/translate.h"

namespace pronghorn::codegen {
namespace {

// The loop IR has done this work already, or it does not pay: without it the workloads compile a
// fifth sooner and run as fast. These settings are private, since this copy of LLVM is.
constexpr std::array kFlags = {"pronghorn",
                               "-disable-lsr",
                               "-disable-cgp",
                               "-disable-constant-hoisting",
                               "-enable-misched=0",
                               "-combiner-store-merging=0",
                               "-combiner-global-alias-analysis=0",
                               "-combiner-tokenfactor-inline-limit=8"};

// LLVM's name and settings for each Isa.
struct Processor {
  const char* cpu;
  const char* features;
};
constexpr const char* kX86Tuning = "+fast-gather,-prefer-256-bit";
constexpr auto kProcessors = std::to_array<Processor>({
    {"x86-64-v2", kX86Tuning},
    {"x86-64-v3", kX86Tuning},
    {"x86-64-v4", kX86Tuning},
    {"generic", "+neon"},
});

void initialize_llvm() {
  static std::once_flag once;
  std::call_once(once, [] {
    // LLVM would otherwise end the process.
    llvm::install_bad_alloc_error_handler([](void*, const char*, bool) { throw std::bad_alloc(); });
    llvm::install_fatal_error_handler([](void*, const char* reason, bool) {
      fail(Code::kInternal, "Pronghorn has a bug; please report it: LLVM says {}", reason);
    });
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
    llvm::cl::ParseCommandLineOptions(kFlags.size(), kFlags.data(), "", &llvm::nulls());
  });
}

std::unique_ptr<llvm::TargetMachine> make_machine(const Target& target, bool optimises) {
  const auto [cpu, features] = kProcessors[static_cast<size_t>(target.isa)];
  initialize_llvm();
  const llvm::Triple triple(llvm::sys::getProcessTriple());
  std::string problem;
  const llvm::Target* backend = llvm::TargetRegistry::lookupTarget(triple, problem);
  if (backend == nullptr) fail(Code::kInternal, "LLVM cannot target this machine: {}", problem);
  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  std::unique_ptr<llvm::TargetMachine> machine(backend->createTargetMachine(
      triple, cpu, features, options, llvm::Reloc::PIC_, llvm::CodeModel::Small,
      optimises ? llvm::CodeGenOptLevel::Less : llvm::CodeGenOptLevel::None));
  // AArch64 would choose it for cold code. One instruction selector is enough to test.
  machine->setGlobalISel(false);
  return machine;
}

// Making one takes about a millisecond, and it cannot be shared between threads.
std::unique_ptr<llvm::TargetMachine>& machine_for(const Target& target, bool optimises) {
  thread_local std::array<std::array<std::unique_ptr<llvm::TargetMachine>, 2>, kProcessors.size()>
      machines;
  auto& machine = machines[static_cast<size_t>(target.isa)][optimises ? 1 : 0];
  if (!machine) machine = make_machine(target, optimises);
  return machine;
}

// An exception cannot be relied on to leave LLVM, some of whose functions have no unwind tables. So
// under a limit on address space or commitment, it is entered only if it will have room.
void require_room_for_llvm(std::span<const Definition> definitions) {
  constexpr size_t kLeastBytes = 16 << 20;
  constexpr size_t kBytesPerInstruction = 16 << 10;
  size_t bytes = kLeastBytes;
  for (const Definition& definition : definitions)
    bytes += definition.function->instructions.size() * kBytesPerInstruction;
  void* room = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (room == MAP_FAILED) fail(Code::kResourceExhausted, "Out of memory for generating code");
  munmap(room, bytes);
}

struct Session {
  llvm::LLVMContext context;
  llvm::Module module{"", context};
  llvm::SmallString<0> object;
  llvm::raw_svector_ostream stream{object};
  llvm::legacy::PassManager passes;
};

}  // namespace

std::string compile_object(std::span<const Definition> definitions, const Target& target,
                           const std::function<void(llvm::Module&)>& extend) {
  require_room_for_llvm(definitions);
  const bool optimises = definitions[0].function->is_hot;
  std::unique_ptr<llvm::TargetMachine>& threads_machine = machine_for(target, optimises);
  const AbandonOnThrow machine_guard(threads_machine);
  llvm::TargetMachine& machine = *threads_machine;
  auto session = std::make_unique<Session>();
  const AbandonOnThrow session_guard(session);
  auto& [context, module, object, stream, passes] = *session;
  context.setDiscardValueNames(true);
  module.setTargetTriple(machine.getTargetTriple());
  module.setDataLayout(machine.createDataLayout());
  for (const auto& [symbol, function] : definitions) translate(*function, symbol, target, module);
  if (extend) extend(module);

  if (optimises) passes.add(llvm::createSROAPass());
  PRONGHORN_CHECK(
      !machine.addPassesToEmitFile(passes, stream, nullptr, llvm::CodeGenFileType::ObjectFile));
  passes.run(module);
  return std::string(object);
}

}  // namespace pronghorn::codegen
