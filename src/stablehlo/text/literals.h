#pragma once

#include <string>
#include <string_view>

#include "base/primitive.h"
#include "base/shape.h"
#include "stablehlo/text/scanner.h"

// Numbers and arrays of them.
namespace pronghorn::stablehlo::text {

// A number or boolean of a real type. For a float, hexadecimal gives the bits.
Scalar read_scalar(Scanner& scanner, DType dtype);

// Appends the bytes of a number, or of `(real, imaginary)`.
void read_element(Scanner& scanner, DType dtype, std::string& bytes);

// The bytes of nested lists that have the type's shape, or of one element.
std::string read_array(Scanner& scanner, const ArrayType& type);

// The bytes that a string such as "0x01FF" spells.
std::string read_hex_string(Scanner& scanner);

}  // namespace pronghorn::stablehlo::text
