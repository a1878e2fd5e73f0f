#pragma once

#include <xla/ffi/api/c_api.h>

#include <cstddef>
#include <memory>
#include <variant>
#include <vector>

#include "runtime/routine_spec.h"

// Types, attributes and narrow elements in the forms that handlers read.
namespace pronghorn::runtime::ffi {

XLA_FFI_DataType encode(DType dtype);

// Points into the dictionary that it is made from, which must outlive it.
class EncodedAttributes {
 public:
  explicit EncodedAttributes(const Attribute::Dictionary& dictionary);
  EncodedAttributes(const EncodedAttributes&) = delete;
  EncodedAttributes& operator=(const EncodedAttributes&) = delete;

  const XLA_FFI_Attrs& get() const { return attributes_; }

 private:
  struct Entry {
    XLA_FFI_ByteSpan name;
    std::variant<XLA_FFI_Scalar, XLA_FFI_Array, XLA_FFI_ByteSpan,
                 std::unique_ptr<EncodedAttributes>>
        value;
  };

  void add(const Attribute& attribute, Entry& entry);

  std::vector<Entry> entries_;
  std::vector<XLA_FFI_AttrType> types_;
  std::vector<XLA_FFI_ByteSpan*> names_;
  std::vector<void*> values_;
  XLA_FFI_Attrs attributes_;
};

// Whether handlers take this type's elements several to a byte, the first in the lowest bits.
constexpr bool is_packed(DType dtype) { return dtype != DType::kBool && bit_width(dtype) < 8; }
void pack(const ArrayType& type, const std::byte* elements, std::byte* packed);
void unpack_in_place(const ArrayType& type, std::byte* data);

}  // namespace pronghorn::runtime::ffi
