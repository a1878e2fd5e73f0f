#include "codegen/loaded_object.h"

#include <llvm/ExecutionEngine/JITSymbol.h>
#include <llvm/ExecutionEngine/RuntimeDyld.h>
#include <llvm/Object/ObjectFile.h>

#include <cstring>
#include <memory>

#include "base/error.h"
#include "base/hash_map.h"
#include "codegen/abandon.h"
#include "standalone/image.h"

namespace pronghorn::codegen {
namespace {

// LLVM calls these on targets that have no instruction for them.
float extend_half(_Float16 x) { return x; }
_Float16 truncate_to_half(float x) { return static_cast<_Float16>(x); }

void* symbol_address(std::string_view symbol) {
  static const auto* const kHelpers = new HashMap<std::string_view, void*>{
      {"memcpy", reinterpret_cast<void*>(std::memcpy)},
      {"__extendhfsf2", reinterpret_cast<void*>(extend_half)},
      {"__truncsfhf2", reinterpret_cast<void*>(truncate_to_half)},
  };
  const auto found = kHelpers->find(symbol);
  return found != kHelpers->end() ? found->second : standalone::import_address(symbol);
}

// Puts every section in one run of pages. Generated code has no writable data.
class Linker final : public llvm::RuntimeDyld::MemoryManager, public llvm::LegacyJITSymbolResolver {
 public:
  explicit Linker(std::optional<CodePages>& pages) : pages_(pages) {}

  std::string missing;

 private:
  bool needsToReserveAllocationSpace() override { return true; }
  void reserveAllocationSpace(uintptr_t code, llvm::Align /*code_alignment*/, uintptr_t constants,
                              llvm::Align constant_alignment, uintptr_t data,
                              llvm::Align data_alignment) override {
    pages_.emplace(code + constants + data + constant_alignment.value() + data_alignment.value() +
                   64);
  }
  uint8_t* allocateCodeSection(uintptr_t size, unsigned alignment, unsigned /*id*/,
                               llvm::StringRef /*name*/) override {
    const size_t start = round_up(used_, std::max(alignment, 1U));
    used_ = start + size;
    PRONGHORN_CHECK(used_ <= pages_->size());
    return reinterpret_cast<uint8_t*>(pages_->data() + start);
  }
  uint8_t* allocateDataSection(uintptr_t size, unsigned alignment, unsigned id,
                               llvm::StringRef name, bool /*is_read_only*/) override {
    return allocateCodeSection(size, alignment, id, name);
  }
  void registerEHFrames(uint8_t* /*frames*/, uint64_t /*address*/, size_t /*size*/) override {}
  void deregisterEHFrames() override {}
  bool finalizeMemory(std::string* /*problem*/) override { return false; }

  // LLVM would abort on a symbol that is missing, so it is given a stand-in and reported later.
  llvm::JITSymbol findSymbol(const std::string& symbol) override {
    void* address = symbol_address(symbol);
    if (address == nullptr) missing = symbol;
    return {reinterpret_cast<uintptr_t>(address != nullptr ? address : this),
            llvm::JITSymbolFlags::Exported};
  }
  llvm::JITSymbol findSymbolInLogicalDylib(const std::string& /*symbol*/) override {
    return nullptr;
  }

  std::optional<CodePages>& pages_;
  size_t used_ = 0;
};

}  // namespace

LoadedObject::LoadedObject(std::string file) : file_(std::move(file)) {
  auto object = llvm::object::ObjectFile::createObjectFile({file_, ""});
  if (!object) {
    fail(Code::kInternal, "cannot read generated code: {}", toString(object.takeError()));
  }
  Linker linker(pages_);
  auto owned_loader = std::make_unique<llvm::RuntimeDyld>(linker, linker);
  const AbandonOnThrow guard(owned_loader);
  llvm::RuntimeDyld& loader = *owned_loader;
  loader.loadObject(**object);
  if (!loader.hasError()) loader.resolveRelocations();
  if (loader.hasError() || !linker.missing.empty()) {
    fail(Code::kInternal, "cannot link generated code: {}{}", loader.getErrorString().str(),
         linker.missing);
  }
  pages_->seal();
  for (const auto& [symbol, definition] : loader.getSymbolTable()) {
    entries_[symbol.str()] = reinterpret_cast<runtime::Entry>(definition.getAddress());
  }
}

runtime::Entry LoadedObject::entry(const std::string& symbol) const {
  const auto found = entries_.find(symbol);
  PRONGHORN_CHECK(found != entries_.end());
  return found->second;
}

std::span<const std::byte> LoadedObject::extent(const std::string& symbol) const {
  const auto* begin = reinterpret_cast<const std::byte*>(entry(symbol));
  const std::byte* end = pages_->data() + pages_->size();
  for (const auto& [other, address] : entries_) {
    const auto* start = reinterpret_cast<const std::byte*>(address);
    if (start > begin) end = std::min(end, start);
  }
  return {begin, end};
}

}  // namespace pronghorn::codegen
