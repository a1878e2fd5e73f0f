#include "stablehlo/import/importer.h"

#include <algorithm>
#include <utility>

#include "stablehlo/import/rules.h"
#include "stablehlo/limits.h"

namespace pronghorn::stablehlo {
namespace {

// An error that already names its operation, so that those around it do not add theirs.
class LocatedError : public Error {
  using Error::Error;
};

bool is_return(const Operation& op) { return op.name.ends_with(".return"); }

}  // namespace

Importer::Importer(const Program& program, ShardingReader& shardings)
    : program_(program), shardings_(shardings), bindings_(program.value_types.size()) {
  for (const Operation& op : program.module.regions[0].operations) {
    if (op.name != "stablehlo.func") continue;
    const std::string_view name = op.attributes.text("sym_name");
    require(functions_.try_emplace(name, Function{&op}).second,
            "function '{}' is defined again at {}", name, program.locations[op.location].line);
  }
}

Leaves Importer::leaves(ValueRange values) const {
  Leaves all;
  for (uint32_t i = 0; i < values.count; ++i) {
    for (const Type* leaf : type(values.first + i).leaves()) all.push_back(leaf);
  }
  return all;
}

const Operation& Importer::definition(std::string_view function) const {
  const auto found = functions_.find(function);
  require(found != functions_.end() && found->second.definition->regions.size() == 1,
          "the program has no function '{}'", function);
  return *found->second.definition;
}

const Bytes& Importer::constant_data(const Elements& elements) {
  return constants_.try_emplace(&elements, std::as_bytes(std::span(elements.data))).first->second;
}

Region Importer::function(std::string_view name) {
  const Block& body = definition(name).regions[0];
  Function& function = functions_.at(name);
  if (!function.region) {
    require(!std::exchange(function.is_started, true), "function '{}' is recursive", name);
    const int deepest_outside = std::exchange(deepest_, depth_);
    Scope scope;
    function.region = scope.finish(inline_block(scope, body, parameters(scope, body)));
    function.height = std::exchange(deepest_, deepest_outside) - depth_;
  }
  reach_depth(depth_ + function.height);
  return function.region;
}

Tensors Importer::call(Scope& scope, std::string_view name, std::span<const Tensor> arguments) {
  const Block& body = definition(name).regions[0];
  std::optional<bool>& is_inlined = functions_.at(name).is_polymorphic;
  if (!is_inlined) is_inlined = is_polymorphic(body);
  if (!*is_inlined) {
    const Region callee = function(name);
    return add_tuple(scope.builder(), graph::Call{callee}, arguments, *callee);
  }
  ++repeating_;
  Tensors results = inline_block(scope, body, arguments);
  --repeating_;
  return results;
}

bool Importer::is_polymorphic(const Block& body) const {
  const auto has_unshaped = [&](ValueRange values) {
    return std::ranges::any_of(
        leaves(values), [](const Type* leaf) { return leaf->kind == Type::Kind::kUnshaped; });
  };
  return has_unshaped(body.arguments) ||
         std::ranges::any_of(body.operations, has_unshaped, &Operation::results);
}

bool Importer::is_in_loop(const Operation& op) {
  if (in_loops_) return in_loops_->contains(&op);
  in_loops_.emplace();
  std::vector<std::pair<const Operation*, bool>> pending = {{&program_.module, false}};
  while (!pending.empty()) {
    const auto [next, is_inside] = pending.back();
    pending.pop_back();
    if (is_inside && !in_loops_->insert(next).second) continue;
    const auto* callee = next->attributes.get_if<std::string_view>("callee");
    if (is_inside && callee != nullptr) pending.emplace_back(&definition(*callee), true);
    for (const Block& block : next->regions) {
      for (const Operation& inner : block.operations) {
        pending.emplace_back(&inner, is_inside || next->name == "stablehlo.while");
      }
    }
  }
  return in_loops_->contains(&op);
}

void Importer::reach_depth(int depth) {
  require(depth <= kMaxNesting, "calls and regions are nested more than {} deep", kMaxNesting);
  deepest_ = std::max(deepest_, depth);
}

Tensors Importer::parameters(Scope& scope, const Block& block) {
  Tensors parameters;
  for (const Type* leaf : leaves(block.arguments)) {
    parameters.push_back({&scope.builder(), scope.builder().parameter(leaf->as_array())});
  }
  return parameters;
}

Tensors Importer::inline_block(Scope& scope, const Block& block,
                               std::span<const Tensor> arguments) {
  require(!block.operations.empty() && is_return(block.operations.back()),
          "a function or region does not end with a return");
  reach_depth(++depth_);
  bind(block.arguments, arguments);
  const graph::Location outer = scope.builder().location();
  for (const Operation& op : std::span(block.operations).first(block.operations.size() - 1)) {
    scope.builder().set_location(op.location != 0 ? op.location : outer);
    lower(scope, op);
  }
  scope.builder().set_location(outer);
  --depth_;
  return operands(scope, block.operations.back());
}

void Importer::lower(Scope& scope, const Operation& op) {
  const uint32_t outer = location_;
  if (op.location != 0) location_ = op.location;
  try {
    Instruction instruction(*this, scope, op, operands(scope, op));
    require(repeating_ == 0 || ++repeated_operations_ <= kMaxRepeatedOperations,
            "functions of dynamic shapes unfold into more than {} operations",
            kMaxRepeatedOperations);
    bind(op.results, lower_instruction(instruction));
  } catch (const LocatedError&) {
    throw;
  } catch (const Error& error) {
    throw LocatedError(error.code(),
                       fmt::format("{} at {}: {}", op.name, location(), error.what()));
  }
  location_ = outer;
}

// Checking each array against its declared type here spares every rule from doing so.
void Importer::bind(ValueRange values, std::span<const Tensor> arrays) {
  for (ValueId value = values.first; value < values.first + values.count; ++value) {
    const Type& declared = type(value);
    require(declared.leaf_count() <= arrays.size(), "it declares more values than there are");
    bindings_[value].clear();
    for (const Type* leaf : declared.leaves()) {
      const Tensor array = arrays.front();
      const ArrayType& actual = array.builder->node(array).type;
      if (!leaf->admits(actual)) {
        fail(Code::kInvalidArgument, "a value of type {} is declared as {}", to_string(actual),
             to_string(*leaf));
      }
      bindings_[value].push_back(array);
      arrays = arrays.subspan(1);
    }
  }
  require(arrays.empty(), "it declares fewer values than there are");
}

Tensors Importer::operands(Scope& scope, const Operation& op) {
  Tensors arrays;
  for (ValueId operand : op.operands) {
    require(bindings_[operand].size() == type(operand).leaf_count(),
            "an operand is defined outside any function");
    for (Tensor array : bindings_[operand]) arrays.push_back(scope.local(array));
  }
  return arrays;
}

}  // namespace pronghorn::stablehlo
