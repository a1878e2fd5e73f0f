#include "stablehlo/bytecode/parser.h"

#include <limits>
#include <utility>

#include "stablehlo/bytecode/container.h"
#include "stablehlo/bytecode/decoder.h"
#include "stablehlo/bytecode/locations.h"
#include "stablehlo/bytecode/op_schema.h"
#include "stablehlo/limits.h"

namespace pronghorn::stablehlo {
namespace bytecode {
namespace {

// The optional parts of an operation.
enum Part : uint8_t {
  kAttributes = 0x01,
  kResults = 0x02,
  kOperands = 0x04,
  kSuccessors = 0x08,
  kRegions = 0x10,
  kUseOrders = 0x20,
  kProperties = 0x40,
};

// The order of each value's uses means nothing to us.
void skip_use_orders(Cursor& cursor, size_t value_count) {
  const bool several = value_count > 1;
  for (size_t values = several ? cursor.count() : 1; values > 0; --values) {
    if (several) cursor.varint();
    for (uint64_t uses = cursor.flagged().value; uses > 0; --uses) cursor.varint();
  }
}

class Parser {
 public:
  Parser(std::string_view bytes, Program& program)
      : container_(bytes),
        program_(program),
        decoder_(container_, program),
        locations_(container_, program.locations) {
    for (const OpName& op : container_.op_names) {
      if (op.dialect == "func") {
        fail(Code::kUnimplemented,
             "the program is plain MLIR bytecode, which changes between releases; send it as text "
             "or as a StableHLO portable artifact");
      }
      schemas_.push_back(schema_of(op));
      names_.push_back(program.strings.emplace_back(schemas_.back().name));
    }
  }

  Block top_level() {
    Cursor cursor(container_.operations);
    return block(cursor, {});
  }

 private:
  // Operands are numbered from the start of the enclosing isolated operation. Each region takes
  // the next numbers for all its values, and gives them back when it ends.
  struct Slots {
    size_t next = 0;
    size_t end = 0;
  };
  static constexpr ValueId kUndefined = std::numeric_limits<ValueId>::max();

  Block region(Cursor& cursor) {
    const uint64_t block_count = cursor.varint();
    if (block_count == 0) return {};
    if (block_count > 1) malformed("a region has several blocks");
    const size_t start = visible_.size();
    visible_.resize(start + cursor.count(), kUndefined);
    if (visible_.size() > container_.file.size()) malformed("regions claim too many values");
    Block body = block(cursor, {start, visible_.size()});
    visible_.resize(start);
    return body;
  }

  Block block(Cursor& cursor, Slots slots) {
    Block body;
    const auto [operation_count, has_arguments] = cursor.flagged();
    if (has_arguments) {
      body.arguments = program_.next_values(cursor.count());
      for (uint32_t i = 0; i < body.arguments.count; ++i) {
        const auto [type, has_location] = cursor.flagged();
        program_.value_types.push_back(&decoder_.type(type));
        if (has_location) cursor.varint();
      }
      if (cursor.byte() != 0) skip_use_orders(cursor, body.arguments.count);
      define(body.arguments, slots);
    }
    // The count is not trusted with memory: each operation must first be there.
    body.operations.reserve(std::min<uint64_t>(operation_count, kMaxReserved));
    for (uint64_t i = 0; i < operation_count; ++i) {
      operation(cursor, body.operations.emplace_back());
      define(body.operations.back().results, slots);
    }
    return body;
  }

  void operation(Cursor& cursor, Operation& op) {
    const uint64_t kind = cursor.varint();
    op.name = lookup(names_, kind);
    const uint8_t parts = cursor.byte();
    op.location = locations_.resolve(cursor.varint());
    if ((parts & kAttributes) != 0) {
      op.attributes = decoder_.attribute(cursor.varint()).as<Dictionary>("attributes");
    }
    if ((parts & kProperties) != 0) {
      properties(Cursor(lookup(container_.properties, cursor.varint())), schemas_[kind], op);
    }
    if ((parts & kResults) != 0) {
      op.results = program_.next_values(cursor.count());
      for (uint32_t i = 0; i < op.results.count; ++i) {
        program_.value_types.push_back(&decoder_.type(cursor.varint()));
      }
    }
    if ((parts & kOperands) != 0) {
      op.operands.resize(cursor.count());
      for (ValueId& operand : op.operands) {
        operand = lookup(visible_, cursor.varint());
        if (operand == kUndefined) malformed("a value is used before it is defined");
      }
    }
    if ((parts & kSuccessors) != 0) malformed("an operation branches");
    if ((parts & kUseOrders) != 0) skip_use_orders(cursor, op.results.count);
    if ((parts & kRegions) != 0) regions(cursor, op);
  }

  void properties(Cursor cursor, const OpSchema& schema, Operation& op) {
    for (std::string_view name : schema.properties) {
      const auto [index, is_present] = schema.properties_are_optional
                                           ? cursor.flagged()
                                           : Cursor::Flagged{cursor.varint(), true};
      if (is_present) op.attributes.add(name, decoder_.attribute(index));
    }
  }

  void regions(Cursor& outer, Operation& op) {
    require(++depth_ <= kMaxNesting, "regions are nested more than {} deep", kMaxNesting);
    const auto [count, is_isolated] = outer.flagged();
    const auto read_all = [&, count = count](Cursor& cursor) {
      for (uint64_t i = 0; i < count; ++i) op.regions.push_back(region(cursor));
    };
    if (is_isolated) {
      Cursor inner(container_.nested_section(outer));
      std::vector<ValueId> hidden = std::exchange(visible_, {});
      read_all(inner);
      visible_ = std::move(hidden);
    } else {
      read_all(outer);
    }
    --depth_;
  }

  void define(ValueRange values, Slots& slots) {
    if (values.count > slots.end - slots.next) malformed("a region has more values than it says");
    for (uint32_t i = 0; i < values.count; ++i) visible_[slots.next++] = values.first + i;
  }

  static constexpr uint64_t kMaxReserved = 1024;

  Container container_;
  Program& program_;
  Decoder decoder_;
  Locations locations_;
  std::vector<OpSchema> schemas_;
  std::vector<std::string_view> names_;  // the schemas', owned by the program
  std::vector<ValueId> visible_;
  int depth_ = 0;
};

}  // namespace
}  // namespace bytecode

Program parse_bytecode(std::string_view bytes) {
  Program program;
  Block top = bytecode::Parser(bytes, program).top_level();
  require(top.operations.size() == 1 && top.operations[0].name == "builtin.module" &&
              top.operations[0].regions.size() == 1,
          "the program must be one module");
  program.module = std::move(top.operations[0]);
  return program;
}

}  // namespace pronghorn::stablehlo
