#pragma once

#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <deque>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/error.h"
#include "base/primitive.h"
#include "base/shape.h"

// A program as it was written: a tree of named operations, independent of its encoding. Names and
// constants point into the input, which must outlive the tree.
namespace pronghorn::stablehlo {

// An extent that is written as `?`, or the bound of an axis that has none.
inline constexpr int64_t kDynamic = std::numeric_limits<int64_t>::min();

// A stored integer q stands for (q - zero_point) * scale.
struct Quantization {
  DType expressed = DType::kF32;
  int64_t lowest = 0;  // of the stored integers
  int64_t highest = 0;
  std::optional<int64_t> axis;  // along which the parameters vary; without it there is one of each
  std::vector<double> scales;
  std::vector<int64_t> zero_points;
  bool operator==(const Quantization&) const = default;
};

struct Type {
  enum class Kind : uint8_t {
    kElement,
    kArray,
    kUnshaped,  // an array with an extent that is neither given nor bounded
    kToken,
    kTuple,
    kUnsupported,
    kForeign
  };

  static Type element(DType dtype) { return {.kind = Kind::kElement, .array = {dtype, {}}}; }
  static Type complex(const Type& part);
  static Type quantized(const Type& stored, const Type& expressed, Quantization quantization);
  static Type token() { return {.kind = Kind::kToken, .array = {DType::kBool, {0}}}; }
  static Type tensor(const Type& element, Dims shape, const Dims& bounds = {});
  static Type tuple(std::span<const Type* const> members);
  // A type that is refused only if a value needs it. `what` completes "... are not supported".
  static Type unsupported(std::string_view what) { return {.what = what}; }

  // Of another dialect. It marks an array on its way through a sharding annotation.
  static Type foreign() { return {.kind = Kind::kForeign}; }

  // The arrays and tokens that a value of this type consists of. An array with bounded axes is
  // followed by an s32 scalar for the extent of each.
  absl::InlinedVector<const Type*, 1> leaves() const;
  size_t leaf_count() const {
    return kind == Kind::kTuple ? flattened.size() : 1 + bounded_axes.size();
  }
  // Throws unless this is a token or an array of known shape.
  const ArrayType& as_array() const;
  // Whether a leaf of this type may hold such an array.
  bool admits(const ArrayType& actual) const;

  Kind kind = Kind::kUnsupported;
  ArrayType array;    // as it is stored
  Dims bounded_axes;  // whose extents in `array` are only their bounds
  std::shared_ptr<const Quantization> quantization;
  std::vector<const Type*> members;    // of a tuple
  std::vector<const Type*> flattened;  // of a tuple
  std::string_view what;
};

// Whether they consist of the same arrays.
bool operator==(const Type& a, const Type& b);
// As in `f32[2,<=3,?]`.
std::string to_string(const Type& type);
using pronghorn::to_string;

// A dense array, row-major, or one element that fills it.
struct Elements {
  const Type* type = nullptr;
  std::string_view data;

  bool is_splat() const { return data.size() == byte_width(type->array.dtype); }
  // For a real type.
  Scalar operator[](int64_t index) const;
};

struct Attribute;

// Named attributes. Each getter throws if the attribute is missing or is not what was asked for.
class Dictionary {
 public:
  struct Entry {
    std::string_view name;
    const Attribute* value = nullptr;
  };

  void add(std::string_view name, const Attribute& value) { entries_.push_back({name, &value}); }
  std::span<const Entry> entries() const { return entries_; }

  const Attribute* find(std::string_view name) const;
  // Null if the attribute is missing or is not a T.
  template <typename T>
  const T* get_if(std::string_view name) const;
  template <typename T>
  const T& get(std::string_view name) const;

  int64_t integer(std::string_view name) const;
  bool flag(std::string_view name) const;  // false if missing
  std::string_view text(std::string_view name) const { return get<std::string_view>(name); }

  // A short array or list of integers; empty if missing.
  Dims integers(std::string_view name) const;
  // Exactly `count` of them.
  Dims integers(std::string_view name, int64_t count) const;
  // Exactly `count` of them, or `count` copies of `usual` if there are none.
  Dims integers(std::string_view name, int64_t count, int64_t usual) const;

  int64_t axis(std::string_view name, int64_t rank) const;
  // Distinct axes below `rank`.
  Dims axes(std::string_view name, int64_t rank) const;

 private:
  absl::InlinedVector<Entry, 2> entries_;
};

struct Attribute {
  using List = std::vector<const Attribute*>;
  // An enumerator is a Scalar with VHLO's numbering. What no lowering reads is a monostate.
  std::variant<std::monostate, Scalar, std::string_view, Elements, List, Dictionary> value;

  template <typename T>
  const T& as(std::string_view name) const {
    const T* typed = std::get_if<T>(&value);
    require(typed != nullptr, "attribute '{}' is of the wrong kind", name);
    return *typed;
  }
  Dims as_integers(std::string_view name) const;
};

template <typename T>
const T* Dictionary::get_if(std::string_view name) const {
  const Attribute* attribute = find(name);
  return attribute != nullptr ? std::get_if<T>(&attribute->value) : nullptr;
}

template <typename T>
const T& Dictionary::get(std::string_view name) const {
  const Attribute* attribute = find(name);
  require(attribute != nullptr, "attribute '{}' is missing", name);
  return attribute->as<T>(name);
}

// Throws unless an array of this shape is within the limits.
void check_shape(std::span<const int64_t> shape);
// Throws unless `axes` are distinct and below `rank`.
void check_axes(std::string_view what, std::span<const int64_t> axes, int64_t rank);

// Values are numbered across the whole program.
using ValueId = uint32_t;
struct ValueRange {
  ValueId first = 0;
  uint32_t count = 0;
};

struct Block;

struct Operation {
  // With its dialect, as in "stablehlo.add". Functions, calls and returns count as StableHLO's.
  std::string_view name;
  uint32_t location = 0;  // in Program::locations
  absl::InlinedVector<ValueId, 4> operands;
  ValueRange results;
  Dictionary attributes;
  std::vector<Block> regions;
};

struct Block {
  ValueRange arguments;
  std::vector<Operation> operations;
};

struct Program {
  Operation module;
  std::vector<const Type*> value_types;
  std::vector<std::string> locations = {"unknown location"};

  // What the tree points to.
  std::deque<Type> types;
  std::deque<Attribute> attributes;
  std::deque<std::string> strings;
};

// The bound of each axis, or kDynamic.
Dims read_bounds(const Attribute::List& bounds);

// A constant from the bytes that MLIR stores, in which booleans may be packed.
Elements stored_elements(const Type& type, std::string_view data, Program& program);

// Whether a source file belongs to an installed package, and so is not where the user would look.
bool is_installed(std::string_view file);

}  // namespace pronghorn::stablehlo
