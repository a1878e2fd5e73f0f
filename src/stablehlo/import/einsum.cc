// The products that are one dot with some rearranging: Einstein sums and ragged dots.

#include <algorithm>
#include <array>
#include <string>

#include "stablehlo/import/contraction.h"
#include "stablehlo/import/rules.h"

namespace pronghorn::stablehlo {
namespace {

// An array with a character for each axis.
struct Labelled {
  Tensor array;
  std::string labels;

  int64_t axis(char label) const { return static_cast<int64_t>(labels.find(label)); }
};

// The axes that `...` stands for get the characters below the space, counted from the last.
std::string expand_ellipsis(std::string_view term, int64_t rank) {
  std::string labels(term);
  if (const size_t dots = labels.find("..."); dots != std::string::npos) {
    labels.erase(dots, 3);
    const int64_t count = rank - std::ssize(labels);
    require(count <= ' ', "'...' stands for too many axes");
    for (int64_t i = 0; i < count; ++i) labels.insert(dots, 1, static_cast<char>(i));
  }
  require(std::ssize(labels) == rank, "a term does not fit an array of rank {}", rank);
  return labels;
}

// Takes the diagonal of axes that share a label, and sums those whose label is not `wanted`.
Labelled simplify(const Labelled& x, const std::string& wanted, DType result) {
  Labelled simple = x;
  for (size_t axis = simple.labels.size(); axis-- > 0;) {
    const int64_t first = simple.axis(simple.labels[axis]);
    const Dims shape = simple.array.shape();
    if (first == axis) continue;
    require(shape[first] == shape[axis], "axes with one label differ in extent");
    // Next to each other and merged, their diagonal is a strided slice.
    const Dims pair = {first, static_cast<int64_t>(axis)};
    const Dims others = other_axes(std::ssize(shape), pair);
    const int64_t n = shape[first];
    const Dims merged = join({{n * n}}, pick(shape, others));
    Dims strides(merged.size(), 1);
    strides[0] = n + 1;
    const Tensor diagonal = slice(reshape(transpose(simple.array, join(pair, others)), merged),
                                  Dims(merged.size(), 0), merged, strides);
    simple.labels.erase(axis, 1);
    const Dims order = join({{first}}, other_axes(diagonal.rank(), {{first}}));
    simple.array = transpose(diagonal, inverse_permutation(order));
  }
  Dims summed;
  for (char label : simple.labels) {
    if (!contains(wanted, label)) summed.push_back(simple.axis(label));
  }
  if (summed.empty()) return simple;
  std::erase_if(simple.labels, [&](char label) { return !contains(wanted, label); });
  return {sum(convert(simple.array, result), summed), simple.labels};
}

Labelled multiply(const Labelled& lhs, const Labelled& rhs, const std::string& wanted,
                  DType result) {
  graph::Dot axes;
  std::string batch, free;
  for (char label : lhs.labels) {
    if (!contains(rhs.labels, label)) {
      free += label;
      continue;
    }
    const bool is_batch = contains(wanted, label);
    if (is_batch) batch += label;
    (is_batch ? axes.lhs_batch : axes.lhs_contracting).push_back(lhs.axis(label));
    (is_batch ? axes.rhs_batch : axes.rhs_contracting).push_back(rhs.axis(label));
  }
  for (char label : rhs.labels) {
    if (!contains(lhs.labels, label)) free += label;
  }
  return {contract(lhs.array, rhs.array, std::move(axes), result), batch + free};
}

Tensors lower_einsum(Instruction& op) {
  std::string config(op.attributes().text("einsum_config"));
  std::erase(config, ' ');
  const size_t arrow = config.find("->");
  const size_t comma = config.find(',');
  const bool is_unary = op.operands().size() == 1;
  require(arrow != std::string::npos && (is_unary ? comma == std::string::npos : comma < arrow),
          "its configuration needs a term for each operand, '->', and a term for the result");
  const ArrayType& declared = op.declared_result().array;
  const std::string wanted = expand_ellipsis(config.substr(arrow + 2), declared.rank());
  const auto operand = [&](size_t index, size_t start, size_t end) {
    const Tensor x = op.operand(index);
    return Labelled{x, expand_ellipsis(config.substr(start, end - start), x.rank())};
  };
  const Labelled lhs = operand(0, 0, std::min(comma, arrow));
  Labelled product;
  if (is_unary) {
    product = simplify(lhs, wanted, declared.dtype);
  } else {
    const Labelled rhs = operand(1, comma + 1, arrow);
    product = multiply(simplify(lhs, wanted + rhs.labels, declared.dtype),
                       simplify(rhs, wanted + lhs.labels, declared.dtype), wanted, declared.dtype);
  }
  require(std::ranges::is_permutation(wanted, product.labels),
          "each label of its result must be an operand's, and stand once");
  Dims order;
  for (char label : wanted) order.push_back(product.axis(label));
  return {convert(transpose(product.array, order), declared.dtype)};
}

// `x` once for each group, along a new first axis, with zeros outside that group's part of `axis`.
// The sizes' leading axes, if they have any, are `sized_axes` of x.
Tensor split_into_groups(Tensor x, int64_t axis, Tensor sizes, Dims sized_axes) {
  require(sizes.rank() > 0 && sizes.rank() <= std::ssize(sized_axes) + 1,
          "its group sizes do not fit its operands");
  sizes = convert(sizes, DType::kS64);
  const Dims shape = join({{sizes.shape().back()}}, x.shape());
  check_shape(shape);
  sized_axes.resize(sizes.rank() - 1);
  for (int64_t& sized : sized_axes) ++sized;
  const auto spread = [&](Tensor y) { return broadcast(y, shape, join(sized_axes, {{0}})); };
  const Tensor ends = {x.builder, x.builder->add(graph::Cumulative{.axis = sizes.rank() - 1},
                                                 {sizes}, sizes.type())};
  const Tensor index = iota(*x.builder, {DType::kS64, shape}, axis + 1);
  const Tensor copies = broadcast(x, shape, other_axes(x.rank() + 1, {{0}}));
  return select((index >= spread(ends - sizes)) & (index < spread(ends)), copies,
                zeros(*x.builder, copies.type()));
}

Tensors lower_ragged_dot(Instruction& op) {
  const Dictionary& names = op.attributes();
  Tensor lhs = op.operand(0);
  Tensor rhs = op.operand(1);
  graph::Dot axes = {.lhs_batch = names.axes("lhs_batching_dimensions", lhs.rank()),
                     .rhs_batch = names.axes("rhs_batching_dimensions", rhs.rank()),
                     .lhs_contracting = names.axes("lhs_contracting_dimensions", lhs.rank()),
                     .rhs_contracting = names.axes("rhs_contracting_dimensions", rhs.rank())};
  const Dims ragged = names.axes("lhs_ragged_dimensions", lhs.rank());
  require(ragged.size() == 1, "it needs one ragged axis");
  if (contains(axes.lhs_batch, ragged[0])) return {contract(lhs, rhs, axes, op.result_dtype())};

  const bool is_contracted = contains(axes.lhs_contracting, ragged[0]);
  const Dims free = other_axes(lhs.rank(), join(axes.lhs_batch, axes.lhs_contracting));
  lhs = split_into_groups(lhs, ragged[0], op.operand(2),
                          join(axes.lhs_batch, is_contracted ? axes.lhs_contracting : free));
  for (int64_t& axis : axes.lhs_batch) ++axis;
  for (int64_t& axis : axes.lhs_contracting) ++axis;
  if (!is_contracted) {
    axes.lhs_contracting.push_back(0);
    axes.rhs_contracting.push_back(names.integers("rhs_group_dimensions", 1)[0]);
    return {contract(lhs, rhs, axes, op.result_dtype())};
  }
  const Tensor product = contract(lhs, rhs, axes, op.result_dtype());
  const Dims group_axis = {std::ssize(axes.lhs_batch)};
  return {transpose(product, join(group_axis, other_axes(product.rank(), group_axis)))};
}

constexpr auto kRules = std::to_array<Rule>({
    {"chlo.ragged_dot", lower_ragged_dot},
    {"stablehlo.einsum", lower_einsum},
    {"stablehlo.unary_einsum", lower_einsum},
});

}  // namespace

Rules einsum_rules() { return kRules; }

}  // namespace pronghorn::stablehlo
