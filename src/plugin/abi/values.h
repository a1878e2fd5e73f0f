#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

// The values that PJRT 0.112 passes, laid out as `pjrt_c_api.h` has them. Runs of fields that
// recur there, such as a pointer and its length, are one type here.
namespace pronghorn::plugin::abi {

// The start of nearly every struct.
struct Header {
  size_t struct_size;
  void* extensions;
};

template <typename Range>
concept Container = requires(Range& range) { std::data(range); };

template <typename T>
struct List {
  List() = default;
  template <Container Range>
  List(Range& range) : data(std::data(range)), size(std::size(range)) {}
  List(T* data, size_t size) : data(data), size(size) {}

  T* begin() const { return data; }
  T* end() const { return data == nullptr ? data : data + size; }

  T* data;
  size_t size;
};

// A list whose length comes first.
template <typename T>
struct CountedList {
  CountedList() = default;
  template <Container Range>
  CountedList(Range& range) : size(std::size(range)), data(std::data(range)) {}

  size_t size;
  T* data;
};

struct Text {
  Text() = default;
  Text(std::string_view text) : data(text.data()), size(text.size()) {}
  Text(const std::string& text) : Text(std::string_view(text)) {}
  Text(std::string&&) = delete;

  std::string_view view() const { return {data, data == nullptr ? 0 : size}; }

  const char* data;
  size_t size;
};

// Text that the caller frees.
struct OwnedText {
  static OwnedText of(std::string text) {
    auto* owner = new std::string(std::move(text));
    return {*owner, owner, [](std::string* text) { delete text; }};
  }

  Text text;
  std::string* owner;
  void (*deleter)(std::string* owner);
};

struct TextList {
  size_t size;
  const char* const* texts;
  const size_t* sizes;
};

struct NamedValue {
  enum class Type : int32_t { kString, kInt64, kInt64List, kFloat, kBool };

  static NamedValue of(std::string_view name, float value) {
    return {.name = name, .type = Type::kFloat, .real = value, .size = 1};
  }
  static NamedValue of(std::string_view name, std::span<const int64_t> values) {
    return {
        .name = name, .type = Type::kInt64List, .integers = values.data(), .size = values.size()};
  }

  Header header = {sizeof(NamedValue)};
  Text name;
  Type type;
  union {
    const char* text;
    int64_t integer;
    const int64_t* integers;
    float real;
  };
  size_t size;
};

// An error that the caller owns; null is success.
struct ErrorHandle {
  struct Methods {
    size_t struct_size;
    size_t instance_size;
    void* extensions;
    void (*destroy)(ErrorHandle* error);
    void (*message)(const ErrorHandle* error, const char** data, size_t* size);
    int32_t (*code)(const ErrorHandle* error);
    void (*for_each_payload)(const ErrorHandle* error, void* visitor, void* argument);
  };
  const Methods* methods;
};

// A failure that the caller describes; code zero is success.
struct Status {
  int32_t code;
  Text message;
};

struct MemoryHandle {
  struct Methods {
    Header header;
    size_t instance_size;
    void* (*get_user_data)(MemoryHandle* memory, const void* key);
    void (*set_user_data)(MemoryHandle* memory, const void* key, void* data, void (*free)(void*));
  };
  const Methods* methods;
};

// PJRT_Buffer_Type; plugin/array_format.h translates it.
enum class ElementType : int32_t { kInvalid = 0, kToken = 23 };

enum class HostBufferSemantics : int32_t {
  kImmutableOnlyDuringCall,
  kImmutableUntilTransferCompletes,
  kImmutableZeroCopy,
  kMutableZeroCopy,
};

// jaxlib leaves the three headers of this one unset.
struct MemoryLayout {
  enum class Type : int32_t { kTiled, kStrides };
  struct Tiled {
    Header header;
    List<const int64_t> minor_to_major;
    const int64_t* tile_dims;
    List<const size_t> tile_ranks;
  };
  struct Strides {
    Header header;
    List<const int64_t> bytes;
  };

  Header header;
  union {
    Tiled tiled;
    Strides strides;
  };
  Type type;
};

struct Shape {
  List<const int64_t> dims;
  ElementType type;
  const MemoryLayout* layout;  // null for the default
};

struct Program {
  Header header;
  List<char> code;
  Text format;
};

}  // namespace pronghorn::plugin::abi
