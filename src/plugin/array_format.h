#pragma once

#include <span>

#include "base/shape.h"
#include "base/signature.h"
#include "plugin/abi/values.h"

// Between PJRT's descriptions of an array and ours.
namespace pronghorn::plugin {

// An array's type and its layout.
using ArrayFormat = Signature::Array;

// Throws unless the shape is of an array that we can hold.
ArrayFormat to_format(const abi::Shape& shape);

abi::ElementType element_type(const ArrayFormat& format);
// As PJRT has them: a token has no axes.
std::span<const int64_t> dimensions(const ArrayFormat& format);

inline bool is_dense(const ArrayFormat& format) {
  return format.tiles.empty() && !format.is_packed;
}

// Of the dense array that a buffer holds.
Dims byte_strides(const ArrayFormat& format);
// Whether these strides reach each element where the format has it.
bool has_strides(const ArrayFormat& format, std::span<const int64_t> strides);

// What the Layouts extension hands out.
struct Layout {
  explicit Layout(const ArrayFormat& format);
  // In XLA's notation, as in `{1,0}`.
  std::string text;
};

}  // namespace pronghorn::plugin
