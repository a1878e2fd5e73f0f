#include "codegen/line_table.h"

#include <llvm/DebugInfo/DWARF/DWARFContext.h>
#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Object/ELFObjectFile.h>

#include "base/hash_map.h"

namespace pronghorn::codegen {
namespace {

using Stretch = runtime::SourceMap::Stretch;

// The code from `offset` on is that instruction's. The last row gives the function's size.
struct Row {
  uint32_t offset;
  loops::Ref instruction;
};
using Tables = HashMap<std::string, std::vector<Row>>;  // by symbol

void read_tables(const std::string& file, Tables& tables) {
  const auto object = llvm::cantFail(llvm::object::ObjectFile::createObjectFile({file, ""}));
  const auto dwarf = llvm::DWARFContext::create(*object);
  for (const llvm::object::ELFSymbolRef symbol : object->symbols()) {
    if (symbol.getELFType() != llvm::ELF::STT_FUNC) continue;
    const uint64_t start = llvm::cantFail(symbol.getAddress());
    const uint64_t section = llvm::cantFail(symbol.getSection())->getIndex();
    std::vector<Row> rows = {{0, 0}};
    for (const auto& [address, place] : dwarf->getLineInfoForAddressRange(
             {start, section}, symbol.getSize(),
             {llvm::DILineInfoSpecifier::FileLineInfoKind::RawValue})) {
      // LLVM gives line 0 to what it moved or made up, which stays with the code before it.
      if (place.Line != 0) rows.push_back({static_cast<uint32_t>(address - start), place.Line - 1});
    }
    rows.push_back({static_cast<uint32_t>(symbol.getSize()), loops::kNoRef});
    tables.try_emplace(llvm::cantFail(symbol.getName()).str(), std::move(rows));
  }
}

std::vector<int> block_depths(const loops::Function& function) {
  std::vector<int> depths;
  depths.reserve(function.instructions.size());
  for (int depth = 0; const loops::Instruction& instruction : function.instructions) {
    depths.push_back(depth);
    depth += opens_block(instruction.opcode) ? 1 : 0;
    depth -= instruction.opcode == loops::Opcode::kClose ? 1 : 0;
  }
  return depths;
}

// An interrupt or a return gives the address after the instruction that took the time, so a stretch
// takes in the first byte of the next, unless that starts a block and so may be reached by a jump.
std::vector<Stretch> stretches_of(const loops::Function& function, std::span<const Row> rows) {
  const std::vector<int> depths = block_depths(function);
  std::vector<Stretch> stretches;
  for (size_t i = 0; i + 1 < rows.size(); ++i) {
    const auto [row, next] = std::pair(rows[i], rows[i + 1]);
    if (next.offset == row.offset) continue;
    const bool falls_through =
        next.instruction != loops::kNoRef && depths[next.instruction] <= depths[row.instruction];
    const auto [step, location] = function.origins[row.instruction];
    if (stretches.empty() || stretches.back().step != step ||
        stretches.back().location != location) {
      stretches.push_back({0, step, location});
    }
    stretches.back().end = next.offset + (falls_through ? 1 : 0);
  }
  return stretches;
}

}  // namespace

LineMarker::LineMarker(const loops::Function& source, llvm::Function& function) {
  if (source.origins.empty()) return;
  llvm::Module& module = *function.getParent();
  llvm::DIBuilder debug(module);
  llvm::DIFile* file = debug.createFile("loops", "");
  debug.createCompileUnit(llvm::dwarf::DW_LANG_C, file, "", true, "", 0, "",
                          llvm::DICompileUnit::LineTablesOnly);
  scope_ = debug.createFunction(file, function.getName(), "", file, 1,
                                debug.createSubroutineType(debug.getOrCreateTypeArray({})), 1,
                                llvm::DINode::FlagZero, llvm::DISubprogram::SPFlagDefinition);
  function.setSubprogram(scope_);
  debug.finalize();
}

void LineMarker::mark(llvm::IRBuilderBase& builder, loops::Ref instruction) const {
  if (scope_ == nullptr) return;
  builder.SetCurrentDebugLocation(
      llvm::DILocation::get(scope_->getContext(), instruction + 1, 0, scope_));
}

std::vector<std::vector<Stretch>> find_stretches(std::span<const loops::Function> functions,
                                                 std::span<const MachineCode> code) {
  std::vector<std::vector<Stretch>> all;
  HashMap<const LoadedObject*, Tables> objects;
  for (size_t i = 0; i < functions.size(); ++i) {
    if (functions[i].origins.empty()) continue;
    const auto [entry, is_new] = objects.try_emplace(code[i].object.get());
    if (is_new) read_tables(code[i].object->file(), entry->second);
    all.resize(functions.size());
    all[i] = stretches_of(functions[i], entry->second.at(code[i].symbol));
  }
  return all;
}

}  // namespace pronghorn::codegen
