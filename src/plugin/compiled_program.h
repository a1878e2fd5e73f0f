#pragma once

#include <array>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/executable.h"
#include "plugin/abi/values.h"
#include "plugin/array_format.h"
#include "plugin/buffer.h"
#include "plugin/compile_options.h"

namespace pronghorn::plugin {

// The parameters or the results of a program, in the parallel lists that PJRT hands out.
class ArrayTable {
 public:
  template <typename Array>
  explicit ArrayTable(const std::vector<Array>& arrays) {
    owned_layouts_.reserve(arrays.size());
    owned_shardings_.reserve(arrays.size());
    // The extents of dynamic axes, which come last, are part of their arrays here.
    size_t count = arrays.size();
    for (size_t i = 0; i < count; ++i) {
      add(arrays[i]);
      if (!arrays[i].dynamic_axes.empty()) --count;
    }
  }
  ArrayTable(const ArrayTable&) = delete;
  ArrayTable& operator=(const ArrayTable&) = delete;

  size_t size() const { return types.size(); }

  std::vector<abi::ElementType> types;
  std::vector<int64_t> dims;
  std::vector<size_t> ranks;
  std::vector<int> memory_kind_ids;
  std::vector<const char*> memory_kinds;
  std::vector<size_t> memory_kind_sizes;
  std::vector<const Layout*> layouts;
  std::vector<const char*> shardings;  // OpSharding messages
  std::vector<size_t> sharding_sizes;
  int64_t bytes = 0;

 private:
  void add(const ArrayFormat& array);

  std::vector<Layout> owned_layouts_;
  std::vector<std::string> owned_shardings_;
};

// An executable with all that PJRT may ask about it. Immutable.
struct CompiledProgram {
  static std::shared_ptr<const CompiledProgram> compile(std::string_view stablehlo,
                                                        std::string_view options);

  CompiledProgram(std::shared_ptr<const Executable> compiled, std::string_view stablehlo,
                  CompileOptions options);

  const Signature& signature() const { return executable->signature(); }

  std::shared_ptr<const Executable> executable;
  std::string source;
  CompileOptions options;
  std::string fingerprint;
  ArrayTable parameters;
  ArrayTable results;
  std::vector<Buffer::Format> result_formats;
  std::array<abi::NamedValue, 3> costs;
};

// What a PJRT_Executable is.
struct ExecutableHandle {
  std::shared_ptr<const CompiledProgram> program;
};

}  // namespace pronghorn::plugin
