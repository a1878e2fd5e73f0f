#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "base/shape.h"

// Plain descriptions of the work that generated code hands to precompiled routines. Operands and
// results are dense and row-major, except a contraction's, and do not overlap unless stated.
namespace pronghorn::runtime {

// Sorts along the last axis, stably. The leading operands are keys, most significant first, and
// result i is operand `outputs[i]` in sorted order. Operands have any real type of one shape.
struct SortSpec {
  enum class Order : uint8_t {
    kNatural,    // bool and integers by value; f32 and f64 with -0 equal to +0 and every NaN last
    kTotalOrder  // f32 and f64 by IEEE 754's totalOrder
  };
  struct Key {
    Order order = Order::kNatural;
    bool descending = false;
    bool operator==(const Key&) const = default;
  };
  // In `outputs`, each element's position before sorting, as s32 or s64.
  static constexpr int64_t kPositions = -1;

  std::vector<Key> keys;
  Dims outputs;
  bool operator==(const SortSpec&) const = default;
};

// The largest elements along the last axis of a native type (floats by totalOrder), largest first,
// and their s32 positions. Ties go to the earlier position. The results' shape gives k.
struct TopKSpec {
  bool operator==(const TopKSpec&) const = default;
};

// Transforms the last `lengths.size()` logical axes. A complex array comes as f32 or f64 with a
// further last axis of two.
struct FftSpec {
  enum class Kind : uint8_t { kForward, kInverse, kRealForward, kRealInverse };
  Kind kind = Kind::kForward;
  Dims lengths;
  bool operator==(const FftSpec&) const = default;
};

// result[batch, m, n] = sum over k of lhs[batch, m, k] * rhs[batch, k, n], where each of the four
// is any number of strided axes. Operand strides may be zero, negative or overlap, which is how
// convolutions arrive. The result is f32 (from any mix of f32, bf16 and f16) or f64.
struct ContractionSpec {
  struct Axis {
    int64_t extent = 1;
    // In elements; zero for an array that lacks the axis.
    int64_t lhs_stride = 0;
    int64_t rhs_stride = 0;
    int64_t result_stride = 0;
    bool operator==(const Axis&) const = default;
  };
  std::vector<Axis> batch, m, n, k;  // outermost first
  bool operator==(const ContractionSpec&) const = default;
};

// Works on the last two axes of an f32 or f64 array that is not empty. That is the last operand,
// and the first result is the same memory.
struct LinearAlgebraSpec {
  enum class Kind : uint8_t {
    // Gives u'u = a in the upper triangle, anything in the lower, and then LAPACK's s32 `info`.
    kCholesky,
    kLu,    // gives the factors, the s32 pivots and `info`, as LAPACK's getrf does
    kSolve  // of (a, b), gives the x for which a x = b, reading one triangle of a
  };
  Kind kind = Kind::kCholesky;
  // Of a solve's a. `lower` is the triangle as it is stored.
  bool lower = false;
  bool transposed = false;
  bool unit_diagonal = false;
  bool operator==(const LinearAlgebraSpec&) const = default;
};

// An attribute of a foreign call.
struct Attribute {
  struct Numbers {
    DType dtype;
    bool is_array;
    std::string bytes;
    bool operator==(const Numbers&) const = default;
  };
  using Dictionary = std::vector<Attribute>;  // sorted by name

  std::string name;
  std::variant<Numbers, std::string, Dictionary> value;
  bool operator==(const Attribute&) const = default;
};

// A call to a handler registered by name. The compiler has already put each array in the layout
// that the call asked for; these are the types that the handler is told.
struct ForeignSpec {
  struct Argument {
    ArrayType type;
    bool is_token = false;
    bool operator==(const Argument&) const = default;
  };

  std::string target;
  int api_version = 4;  // StableHLO's numbering, in which 4 is the typed FFI
  Attribute::Dictionary attributes;
  std::string opaque;  // the configuration of an untyped call
  std::vector<Argument> operands;
  std::vector<Argument> results;
  std::string location;  // the user's source line, for errors
  bool operator==(const ForeignSpec&) const = default;
};

// Moves bytes between the devices of a run, which are named by their index in it. Every collective
// is made of these and of ordinary arithmetic.
struct ExchangeSpec {
  enum class Kind : uint8_t {
    kGather,    // piece j of the result is the operand of member j of the device's group
    kAllToAll,  // piece j of member i's result is piece i of member j's operand
    kPermute,   // the result is the operand of the device's source
  };
  static constexpr int64_t kNoSource = -1;  // such a device gets zeros

  Kind kind = Kind::kGather;
  std::vector<Dims> groups;  // of one size, holding each device once; none for a permutation
  Dims sources;              // of a permutation, by device
  bool operator==(const ExchangeSpec&) const = default;
};

// The s32 index of this device among those of the run.
struct DeviceIndexSpec {
  bool operator==(const DeviceIndexSpec&) const = default;
};

using RoutineSpec = std::variant<SortSpec, TopKSpec, FftSpec, ContractionSpec, LinearAlgebraSpec,
                                 ForeignSpec, ExchangeSpec, DeviceIndexSpec>;

}  // namespace pronghorn::runtime
