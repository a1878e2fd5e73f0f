#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/target.h"
#include "runtime/program.h"

// What a program that was compiled ahead of time hands to the library that runs it. Both come from
// one build of Pronghorn, which the library's file name ensures.
namespace pronghorn::standalone {

class LoadedProgram;

// The code generator lays this out as seven words.
struct Image {
  const char* manifest;
  size_t manifest_bytes;
  const runtime::Entry* functions;    // ends with null
  const std::byte* const* constants;  // of each procedure in turn
  const char* const* import_names;    // ends with null
  void** imports;                     // what the functions call, filled in when it is loaded
  std::atomic<const LoadedProgram*> loaded;
};

struct Manifest {
  struct Array {
    int64_t bytes;
    int64_t alignment;
    std::optional<int64_t> overwritten_input;  // of an output that starts as a copy of one
  };

  std::string save() const;
  static Manifest load(std::string_view bytes);

  Isa isa;
  std::vector<Array> inputs;
  std::vector<Array> outputs;
  runtime::CallTable table;  // whose constants are all empty
  std::vector<size_t> constant_bytes;
};

// Null if the library has no such function for generated code to call.
void* import_address(std::string_view symbol);

// The library's two exports, which NAME_run and NAME_error call.
inline constexpr std::string_view kRunSymbol = "pronghorn_standalone_run";
inline constexpr std::string_view kErrorSymbol = "pronghorn_standalone_error";

}  // namespace pronghorn::standalone
