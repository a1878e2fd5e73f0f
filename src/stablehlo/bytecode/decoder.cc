#include "stablehlo/bytecode/decoder.h"

#include <array>
#include <bit>
#include <utility>

#include "stablehlo/bytecode/codes.h"
#include "stablehlo/limits.h"

namespace pronghorn::stablehlo::bytecode {
namespace {

using enum DType;

constexpr auto kVhloElementTypes = std::to_array<std::pair<uint64_t, DType>>({
    {0, kBool},
    {2, kBF16},
    {3, kF16},
    {4, kF32},
    {5, kF64},
    {6, kF8E4M3FN},
    {7, kF8E5M2},
    {9, kS64},  // index
    {10, kS4},
    {11, kS8},
    {12, kS16},
    {13, kS32},
    {14, kS64},
    {15, kU4},
    {16, kU8},
    {17, kU16},
    {18, kU32},
    {19, kU64},
    {27, kF8E4M3FNUZ},
    {28, kF8E5M2FNUZ},
    {29, kF8E4M3B11FNUZ},
    {31, kS2},
    {32, kU2},
    {35, kF8E4M3},
    {36, kF8E3M4},
    {37, kF4E2M1FN},
    {40, kF8E8M0FNU},
});

// Builtin types matter only for the integers among a module's attributes.
Type builtin_type(Cursor cursor) {
  if (cursor.varint() == kBuiltinIntegerType) {
    const uint64_t width = cursor.varint() >> 2;
    for (DType dtype : {kBool, kS8, kS16, kS32, kS64}) {
      if (bit_width(dtype) == width) return Type::element(dtype);
    }
  }
  return Type::foreign();
}

}  // namespace

Decoder::Decoder(const Container& container, Program& program)
    : container_(container),
      program_(program),
      attributes_(container.attributes.size()),
      types_(container.types.size()) {}

const Attribute& Decoder::attribute(uint64_t index) {
  const Attribute*& known = lookup(attributes_, index);
  if (known != nullptr) return *known;
  if (++depth_ > kMaxNesting) malformed("attributes are nested too deeply");
  const auto [dialect, bytes] = container_.attributes[index];
  Attribute decoded;
  if (dialect == Dialect::kBuiltin) decoded = builtin_attribute(Cursor(bytes));
  if (dialect == Dialect::kVhlo) decoded = vhlo_attribute(Cursor(bytes));
  if (dialect == Dialect::kShardy) decoded = shardy_attribute(Cursor(bytes));
  --depth_;
  known = &program_.attributes.emplace_back(std::move(decoded));
  return *known;
}

const Type& Decoder::type(uint64_t index) {
  const Type*& known = lookup(types_, index);
  if (known != nullptr) return *known;
  if (++depth_ > kMaxNesting) malformed("types are nested too deeply");
  const auto [dialect, bytes] = container_.types[index];
  Type decoded = Type::foreign();
  if (dialect == Dialect::kBuiltin) decoded = builtin_type(Cursor(bytes));
  if (dialect == Dialect::kVhlo) decoded = vhlo_type(Cursor(bytes));
  --depth_;
  known = &program_.types.emplace_back(std::move(decoded));
  return *known;
}

Attribute Decoder::builtin_attribute(Cursor cursor) {
  switch (static_cast<BuiltinAttribute>(cursor.varint())) {
    case BuiltinAttribute::kArray: return {list(cursor)};
    case BuiltinAttribute::kDictionary: return {dictionary(cursor)};
    case BuiltinAttribute::kString: return {lookup(container_.strings, cursor.varint())};
    case BuiltinAttribute::kSymbol: return attribute(cursor.varint());
    case BuiltinAttribute::kInteger: return number(cursor);
    default: return {};
  }
}

Attribute Decoder::vhlo_attribute(Cursor cursor) {
  switch (const auto code = static_cast<VhloAttribute>(cursor.varint())) {
    case VhloAttribute::kArray: return {list(cursor)};
    case VhloAttribute::kDictionary: return {dictionary(cursor)};
    case VhloAttribute::kString: return {lookup(container_.strings, cursor.varint())};
    case VhloAttribute::kBoolean: return {Scalar{kBool, cursor.varint() & 1}};
    case VhloAttribute::kFloat:
    case VhloAttribute::kInteger: return number(cursor);
    case VhloAttribute::kTensor: return elements(cursor);
    case VhloAttribute::kBounds: return {integers(cursor)};
    case VhloAttribute::kOutputOperandAlias: return {alias(cursor)};
    case VhloAttribute::kApiVersion:
    case VhloAttribute::kComparisonDirection:
    case VhloAttribute::kComparisonType:
    case VhloAttribute::kFftType:
    case VhloAttribute::kRngAlgorithm:
    case VhloAttribute::kRngDistribution:
    case VhloAttribute::kTranspose: return {Scalar{kS64, cursor.varint()}};
    default: return mesh_attribute(code, cursor);
  }
}

Type Decoder::vhlo_type(Cursor cursor) {
  const uint64_t code = cursor.varint();
  switch (static_cast<VhloType>(code)) {
    case VhloType::kTensor:
    case VhloType::kBuffer: return tensor(cursor);
    case VhloType::kToken: return Type::token();
    case VhloType::kTuple: {
      std::vector<const Type*> members(cursor.count());
      for (const Type*& member : members) member = &type(cursor.varint());
      return Type::tuple(members);
    }
    case VhloType::kComplex: return Type::complex(type(cursor.varint()));
    case VhloType::kBoundedTensor: {
      const auto* bounds = std::get_if<Attribute::List>(&attribute(cursor.varint()).value);
      return bounds != nullptr ? tensor(cursor, read_bounds(*bounds))
                               : Type::unsupported("sparse layouts and other encodings");
    }
    case VhloType::kUnrankedTensor: return Type::unsupported("arrays of unknown rank");
    case VhloType::kQuantized: return quantized(cursor, false);
    case VhloType::kQuantizedPerAxis: return quantized(cursor, true);
    case VhloType::kFloat6E2M3:
    case VhloType::kFloat6E3M2: return Type::unsupported("6-bit floats");
    case VhloType::kFloat8E5M3FNU: return Type::unsupported("floats of type f8E5M3FNU");
  }
  for (const auto& [element_code, dtype] : kVhloElementTypes) {
    if (code == element_code) return Type::element(dtype);
  }
  return Type::unsupported("values that are not tensors, tuples or tokens");
}

Attribute::List Decoder::list(Cursor& cursor) {
  Attribute::List items(cursor.count());
  for (const Attribute*& item : items) item = &attribute(cursor.varint());
  return items;
}

Dictionary Decoder::dictionary(Cursor& cursor) {
  Dictionary entries;
  for (size_t left = cursor.count(); left > 0; --left) {
    const auto name = attribute(cursor.varint()).as<std::string_view>("name");
    entries.add(name, attribute(cursor.varint()));
  }
  return entries;
}

Attribute Decoder::number(Cursor& cursor) {
  const Type& element = type(cursor.varint());
  const DType dtype = element.array.dtype;
  if (element.kind != Type::Kind::kElement || is_complex(dtype)) return {};
  const uint64_t bits = bit_width(dtype) <= 8 ? cursor.byte() : cursor.signed_varint();
  return {Scalar{dtype, bits & ~uint64_t{0} >> (64 - bit_width(dtype))}};
}

Attribute Decoder::elements(Cursor& cursor) {
  const Type& tensor = type(cursor.varint());
  if (tensor.kind != Type::Kind::kArray) return {};
  return {stored_elements(tensor, cursor.blob(), program_)};
}

Attribute::List Decoder::integers(Cursor& cursor) {
  Attribute::List items(cursor.count());
  for (const Attribute*& item : items) {
    item =
        &program_.attributes.emplace_back(Attribute{Scalar::of_int(kS64, cursor.signed_varint())});
  }
  return items;
}

Dictionary Decoder::alias(Cursor& cursor) {
  const auto path = [&]() -> const Attribute& {
    return program_.attributes.emplace_back(Attribute{integers(cursor)});
  };
  Dictionary fields;
  fields.add("output_tuple_indices", path());
  fields.add("operand_index", program_.attributes.emplace_back(
                                  Attribute{Scalar::of_int(kS64, cursor.signed_varint())}));
  fields.add("operand_tuple_indices", path());
  return fields;
}

Type Decoder::tensor(Cursor& cursor, const Dims& bounds) {
  Dims shape(cursor.count());
  for (int64_t& extent : shape) extent = cursor.signed_varint();
  return Type::tensor(type(cursor.varint()), std::move(shape), bounds);
}

// The two forms have the same fields in different orders.
Type Decoder::quantized(Cursor& cursor, bool is_per_axis) {
  const bool is_signed = (cursor.varint() & 1) != 0;
  Type stored = type(cursor.varint());
  if (!is_signed && stored.kind == Type::Kind::kElement && is_integer(stored.array.dtype)) {
    stored.array.dtype = dtype_of(kUnsigned, bit_width(stored.array.dtype));
  }
  const Type& expressed = type(cursor.varint());
  Quantization quantization;
  const auto read_range = [&] {
    quantization.lowest = cursor.signed_varint();
    quantization.highest = cursor.signed_varint();
  };
  if (is_per_axis) {
    quantization.axis = cursor.varint();
    read_range();
  }
  quantization.scales.resize(is_per_axis ? cursor.count() : 1);
  for (double& scale : quantization.scales) scale = std::bit_cast<double>(cursor.signed_varint());
  quantization.zero_points.resize(is_per_axis ? cursor.count() : 1);
  for (int64_t& zero_point : quantization.zero_points) zero_point = cursor.signed_varint();
  if (!is_per_axis) read_range();
  return Type::quantized(stored, expressed, std::move(quantization));
}

}  // namespace pronghorn::stablehlo::bytecode
