#include "codegen/machine_code.h"

#include <fmt/core.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <mutex>

#include "base/fork.h"
#include "base/hash_map.h"
#include "codegen/object_file.h"
#include "runtime/thread_pool.h"

namespace pronghorn::codegen {
namespace {

using Object = std::shared_ptr<const LoadedObject>;

// In instructions: what LLVM spends on a function however short, and the least worth an object.
constexpr size_t kFunctionOverhead = 30;
constexpr size_t kMinBatchSize = 60;

std::string symbol_for(const loops::Function& function, const Target& target) {
  const auto instructions = std::as_bytes(std::span(function.instructions));
  const auto masks = std::as_bytes(std::span(function.masks));
  XXH3_state_t state{};
  XXH3_128bits_reset_withSeed(&state, function.origins.empty() ? 0 : 1);  // has a line table
  XXH3_128bits_update(&state, instructions.data(), instructions.size());
  XXH3_128bits_update(&state, masks.data(), masks.size());
  const XXH128_hash_t hash = XXH3_128bits_digest(&state);
  return fmt::format("{}_{:016x}{:016x}", target.name, hash.high64, hash.low64);
}

// Keeps two generations, and drops the older when the newer is full. Use brings an entry forward.
class Cache {
 public:
  Object find(const std::string& symbol) {
    const std::scoped_lock lock(mutex_);
    if (const auto found = newer_.find(symbol); found != newer_.end()) return found->second;
    const auto found = older_.find(symbol);
    if (found == older_.end()) return nullptr;
    Object object = found->second;
    charge(*object);
    return newer_[symbol] = std::move(object);
  }

  void add(std::span<const Definition> definitions, const Object& object) {
    const std::scoped_lock lock(mutex_);
    charge(*object);
    for (const Definition& definition : definitions) newer_[definition.symbol] = object;
  }

 private:
  static constexpr size_t kGenerationBytes = size_t{8} << 20;

  void charge(const LoadedObject& object) {
    if (counted_.contains(&object)) return;
    if (newer_bytes_ > kGenerationBytes) {
      older_ = std::exchange(newer_, {});
      counted_.clear();
      newer_bytes_ = 0;
    }
    counted_.insert(&object);
    newer_bytes_ += object.file().size() + 4096;
  }

  std::mutex mutex_;
  HashMap<std::string, Object> newer_, older_;
  HashSet<const LoadedObject*> counted_;  // in `newer_bytes_`
  size_t newer_bytes_ = 0;
};

Cache& cache() {
  static auto* const instance = new Cache;  // threads may still compile during exit
  return *instance;
}

// Tells `perf` the names of generated functions, through the file that it looks for.
void name_for_perf(std::span<const Definition> definitions, const LoadedObject& object) {
  if (std::getenv("PRONGHORN_PERF_MAP") == nullptr) return;
  std::ofstream map(fmt::format("/tmp/perf-{}.map", getpid()), std::ios::app);
  for (const auto& [symbol, function] : definitions) {
    const auto bytes = object.extent(symbol);
    map << fmt::format("{:x} {:x} pronghorn {} {}\n", reinterpret_cast<uintptr_t>(bytes.data()),
                       bytes.size(), function->label, symbol.substr(symbol.size() - 4))
        << std::flush;
  }
}

struct Batch {
  std::vector<Definition> definitions;
  size_t size = 0;
  Object object;
};

// Roughly the machine instructions, which is what LLVM's time follows.
size_t size_of(const loops::Function& function, const Target& target) {
  size_t size = kFunctionOverhead;
  for (const loops::Instruction& instruction : function.instructions) {
    const bool is_free = instruction.opcode == loops::Opcode::kConstant;
    size += is_free
                ? 1
                : ceil_div(instruction.lanes * byte_width(instruction.dtype), target.vector_bytes);
  }
  return size;
}

// Cold functions compile quickly, and go together. Hot ones are dealt out evenly, largest first.
std::vector<Batch> make_batches(std::span<const Definition> definitions, const Target& target) {
  std::vector<std::pair<size_t, const Definition*>> by_size;
  size_t hot_size = 0;
  for (const Definition& definition : definitions) {
    by_size.emplace_back(size_of(*definition.function, target), &definition);
    hot_size += definition.function->is_hot ? by_size.back().first : 0;
  }
  std::ranges::stable_sort(by_size, std::greater(), [](const auto& entry) { return entry.first; });
  const size_t threads = runtime::thread_count();
  // More batches than threads even out bad estimates, once their fixed cost no longer shows.
  const size_t hot_batches = std::max(std::clamp<size_t>(hot_size / kMinBatchSize, 1, threads),
                                      hot_size / 1500 / threads * threads);
  std::vector<Batch> batches(hot_batches + 1);
  for (const auto& [size, definition] : by_size) {
    Batch& batch =
        definition->function->is_hot
            ? *std::ranges::min_element(std::span(batches).first(hot_batches), {}, &Batch::size)
            : batches.back();
    batch.size += size;
    batch.definitions.push_back(*definition);
  }
  std::erase_if(batches, [](const Batch& batch) { return batch.definitions.empty(); });
  return batches;
}

}  // namespace

std::vector<MachineCode> generate(std::span<const loops::Function> functions,
                                  const Target& target) {
  const ForkDelay delay;
  std::vector<MachineCode> code;
  std::vector<Definition> missing;
  HashMap<std::string, Object> objects;
  for (const loops::Function& function : functions) {
    const std::string& symbol = code.emplace_back(MachineCode{symbol_for(function, target)}).symbol;
    const auto [entry, is_new] = objects.try_emplace(symbol);
    if (is_new) entry->second = cache().find(symbol);
    if (is_new && !entry->second) missing.push_back({symbol, &function});
  }
  std::vector<Batch> batches = make_batches(missing, target);
  runtime::parallel_for(std::ssize(batches), 1, [&](int64_t begin, int64_t end, int /*worker*/) {
    for (Batch& batch : std::span(batches).subspan(begin, end - begin)) {
      batch.object =
          std::make_shared<const LoadedObject>(compile_object(batch.definitions, target));
      name_for_perf(batch.definitions, *batch.object);
      cache().add(batch.definitions, batch.object);
    }
  });
  for (const Batch& batch : batches) {
    for (const Definition& definition : batch.definitions)
      objects[definition.symbol] = batch.object;
  }
  for (MachineCode& function : code) function.object = objects[function.symbol];
  return code;
}

}  // namespace pronghorn::codegen
