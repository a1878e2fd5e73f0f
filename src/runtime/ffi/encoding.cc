#include "runtime/ffi/encoding.h"

#include <algorithm>

#include "base/error.h"
#include "base/overloaded.h"

namespace pronghorn::runtime::ffi {

XLA_FFI_DataType encode(DType dtype) {
  switch (dtype) {
    case DType::kBool: return XLA_FFI_DataType_PRED;
    case DType::kS2: return XLA_FFI_DataType_S2;
    case DType::kS4: return XLA_FFI_DataType_S4;
    case DType::kS8: return XLA_FFI_DataType_S8;
    case DType::kS16: return XLA_FFI_DataType_S16;
    case DType::kS32: return XLA_FFI_DataType_S32;
    case DType::kS64: return XLA_FFI_DataType_S64;
    case DType::kU2: return XLA_FFI_DataType_U2;
    case DType::kU4: return XLA_FFI_DataType_U4;
    case DType::kU8: return XLA_FFI_DataType_U8;
    case DType::kU16: return XLA_FFI_DataType_U16;
    case DType::kU32: return XLA_FFI_DataType_U32;
    case DType::kU64: return XLA_FFI_DataType_U64;
    case DType::kF4E2M1FN: return XLA_FFI_DataType_F4E2M1FN;
    case DType::kF8E3M4: return XLA_FFI_DataType_F8E3M4;
    case DType::kF8E4M3: return XLA_FFI_DataType_F8E4M3;
    case DType::kF8E4M3FN: return XLA_FFI_DataType_F8E4M3FN;
    case DType::kF8E4M3FNUZ: return XLA_FFI_DataType_F8E4M3FNUZ;
    case DType::kF8E4M3B11FNUZ: return XLA_FFI_DataType_F8E4M3B11FNUZ;
    case DType::kF8E5M2: return XLA_FFI_DataType_F8E5M2;
    case DType::kF8E5M2FNUZ: return XLA_FFI_DataType_F8E5M2FNUZ;
    case DType::kF8E8M0FNU: return XLA_FFI_DataType_F8E8M0FNU;
    case DType::kF16: return XLA_FFI_DataType_F16;
    case DType::kBF16: return XLA_FFI_DataType_BF16;
    case DType::kF32: return XLA_FFI_DataType_F32;
    case DType::kF64: return XLA_FFI_DataType_F64;
    case DType::kC64: return XLA_FFI_DataType_C64;
    case DType::kC128: return XLA_FFI_DataType_C128;
  }
  PRONGHORN_UNREACHABLE();
}

EncodedAttributes::EncodedAttributes(const Attribute::Dictionary& dictionary)
    : entries_(dictionary.size()) {
  for (size_t i = 0; i < dictionary.size(); ++i) add(dictionary[i], entries_[i]);
  attributes_ = {.struct_size = XLA_FFI_Attrs_STRUCT_SIZE,
                 .size = std::ssize(entries_),
                 .types = types_.data(),
                 .names = names_.data(),
                 .attrs = values_.data()};
}

void EncodedAttributes::add(const Attribute& attribute, Entry& entry) {
  entry.name = {attribute.name.data(), attribute.name.size()};
  names_.push_back(&entry.name);
  const auto store = [&]<typename T>(XLA_FFI_AttrType type, T value) {
    types_.push_back(type);
    values_.push_back(&entry.value.emplace<T>(value));
  };
  const Overloaded encode_value{
      [&](const Attribute::Numbers& numbers) {
        void* data = const_cast<char*>(numbers.bytes.data());
        const size_t count = numbers.bytes.size() / byte_width(numbers.dtype);
        if (numbers.is_array) {
          store(XLA_FFI_AttrType_ARRAY, XLA_FFI_Array{encode(numbers.dtype), count, data});
        } else {
          store(XLA_FFI_AttrType_SCALAR, XLA_FFI_Scalar{encode(numbers.dtype), data});
        }
      },
      [&](const std::string& text) {
        store(XLA_FFI_AttrType_STRING, XLA_FFI_ByteSpan{text.data(), text.size()});
      },
      [&](const Attribute::Dictionary& dictionary) {
        auto nested = std::make_unique<EncodedAttributes>(dictionary);
        types_.push_back(XLA_FFI_AttrType_DICTIONARY);
        values_.push_back(&nested->attributes_);
        entry.value = std::move(nested);
      }};
  std::visit(encode_value, attribute.value);
}

void pack(const ArrayType& type, const std::byte* elements, std::byte* packed) {
  const int bits = bit_width(type.dtype);
  const int64_t size = type.size();
  std::fill_n(packed, ceil_div(size * bits, 8), std::byte{0});
  for (int64_t i = 0; i < size; ++i) packed[i * bits / 8] |= elements[i] << (i * bits % 8);
}

void unpack_in_place(const ArrayType& type, std::byte* data) {
  const int bits = bit_width(type.dtype);
  const auto mask = static_cast<std::byte>((1 << bits) - 1);
  // Backwards, so that no element lands on a byte that has yet to be read.
  for (int64_t i = type.size() - 1; i >= 0; --i) {
    data[i] = (data[i * bits / 8] >> (i * bits % 8)) & mask;
  }
}

}  // namespace pronghorn::runtime::ffi
