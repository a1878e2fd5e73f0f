// The attributes that hold arrays of numbers.

#include <algorithm>

#include "stablehlo/text/literals.h"
#include "stablehlo/text/term_reader.h"

namespace pronghorn::stablehlo::text {
namespace {

// A sparse literal is held densely, so a few characters could claim any amount of memory.
constexpr int64_t kMaxSparseBytes = int64_t{1} << 28;

// The numbers in one list or in nested lists, or one number.
std::string read_flattened(Scanner& scanner, DType dtype) {
  if (scanner.peek() == '"') return read_hex_string(scanner);
  std::string bytes;
  int64_t depth = 0;
  do {
    if (scanner.accept("[")) {
      ++depth;
    } else if (depth > 0 && scanner.accept("]")) {
      --depth;
    } else if (depth == 0 || !scanner.accept(",")) {
      read_element(scanner, dtype, bytes);
    }
  } while (depth > 0);
  return bytes;
}

}  // namespace

// As in array<i64: 1, 2>.
const Attribute& TermReader::dense_array() {
  scanner.expect("<");
  const Type& element = type();
  require(element.kind == Type::Kind::kElement, "an array's elements must be numbers");
  std::string bytes;
  if (!scanner.accept(">")) {
    scanner.list(":", ">", [&] { read_element(scanner, element.array.dtype, bytes); });
  }
  const Dims shape = {std::ssize(bytes) / byte_width(element.array.dtype)};
  return make(Elements{&keep(Type::tensor(element, shape)),
                       program_.strings.emplace_back(std::move(bytes))});
}

// The type follows the numbers, so they are skipped and then read.
const Attribute& TermReader::typed_constant(std::string_view form) {
  const size_t start = scanner.position();
  scanner.skip_group();
  scanner.expect(":");
  const Type& tensor = type();
  if (tensor.kind != Type::Kind::kArray) return make(std::monostate());
  const size_t end = scanner.position();

  scanner.seek(start);
  scanner.expect("<");
  Attribute& constant = program_.attributes.emplace_back(Attribute{Elements{&tensor}});
  auto& elements = std::get<Elements>(constant.value);
  if (form == "dense_resource") {
    resource_uses_.push_back({key(), start, &elements});
  } else if (form == "sparse") {
    elements.data = program_.strings.emplace_back(sparse_array(tensor.array));
  } else if (scanner.peek() == '"') {
    const std::string& bytes = program_.strings.emplace_back(read_hex_string(scanner));
    elements = stored_elements(tensor, bytes, program_);
  } else {
    elements.data = program_.strings.emplace_back(read_array(scanner, tensor.array));
  }
  scanner.expect(">");
  scanner.seek(end);
  return constant;
}

// The indices of some elements and then their values, or one value for all. The rest are zero.
std::string TermReader::sparse_array(const ArrayType& type) {
  require(type.bytes() <= kMaxSparseBytes, "a sparse literal may stand for at most {} bytes",
          kMaxSparseBytes);
  std::string bytes(type.bytes(), '\0');
  if (scanner.peek() == '>') return bytes;
  const std::string index_bytes = read_flattened(scanner, DType::kS64);
  const Type index_type = Type::element(DType::kS64);
  const Elements indices = {&index_type, index_bytes};
  scanner.expect(",");
  const std::string values = read_flattened(scanner, type.dtype);

  const size_t width = byte_width(type.dtype);
  const size_t count = index_bytes.size() / sizeof(int64_t) / std::max<int64_t>(type.rank(), 1);
  require(index_bytes.size() == count * type.rank() * sizeof(int64_t) &&
              (values.size() == width || values.size() == count * width),
          "a sparse literal needs one whole index for each value");
  for (size_t i = 0; i < count; ++i) {
    int64_t offset = 0;
    for (int64_t axis = 0; axis < type.rank(); ++axis) {
      const int64_t index = indices[static_cast<int64_t>(i) * type.rank() + axis].to_int();
      require(index >= 0 && index < type.shape[axis], "a sparse index is outside its array");
      offset = offset * type.shape[axis] + index;
    }
    bytes.replace(offset * width, width, values, i * width % values.size(), width);
  }
  return bytes;
}

// As in `dialect_resources: {builtin: {weights: "0x04000000..."}}`.
void TermReader::file_metadata() {
  constexpr size_t kAlignmentBytes = 4;  // which begin each blob
  const auto entries = [&](std::string_view open, std::string_view close, auto read_value) {
    scanner.list(open, close, [&] {
      const std::string_view name = key();
      scanner.expect(":");
      read_value(name);
    });
  };
  const auto blob = [&](std::string_view name) {
    const std::string_view bytes = program_.strings.emplace_back(read_hex_string(scanner));
    resources_[name] = bytes.substr(std::min(kAlignmentBytes, bytes.size()));
  };
  entries("{-#", "#-}", [&](std::string_view /*section*/) {
    entries("{", "}", [&](std::string_view owner) {
      if (owner != "builtin") return scanner.skip_group();
      entries("{", "}", blob);
    });
  });
}

void TermReader::resolve_resources() {
  for (const auto& [name, position, elements] : resource_uses_) {
    scanner.seek(position);
    require(name != "__elided__", "this constant was left out when the program was printed");
    const auto found = resources_.find(name);
    require(found != resources_.end(), "the text does not hold this resource");
    *elements = stored_elements(*elements->type, found->second, program_);
  }
}

}  // namespace pronghorn::stablehlo::text
