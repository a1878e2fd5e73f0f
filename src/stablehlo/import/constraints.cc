#include "stablehlo/import/constraints.h"

#include <algorithm>
#include <array>
#include <memory>

#include "base/hash_map.h"
#include "stablehlo/enumerators.h"
#include "stablehlo/import/indexing_names.h"

#include <ranges>

namespace pronghorn::stablehlo {
namespace {

// The graph's functions spread a scalar over the other operands, which StableHLO does not.
void same_shapes(std::span<const Tensor> arrays) {
  for (Tensor x : arrays) {
    if (x.shape() == arrays[0].shape()) continue;
    fail(Code::kInvalidArgument, "the shapes of its operands {} and {} differ",
         to_string(arrays[0].type()), to_string(x.type()));
  }
}

void same_elements(std::span<const Tensor> arrays) {
  for (Tensor x : arrays) {
    require(x.dtype() == arrays[0].dtype(), "its operands mix {} and {}", name(arrays[0].dtype()),
            name(x.dtype()));
  }
}

void binary(const Instruction& op) { same_shapes(op.operands()); }

template <int kKinds>
void takes(const Instruction& op) {
  const DType dtype = op.operand(0).dtype();
  require((info(dtype).kind & kKinds) != 0, "it does not take {}", name(dtype));
}

void choice(const Instruction& op) {
  same_shapes(op.operands_from(op.operand(0).rank() == 0 ? 1 : 0));
}

void clamp(const Instruction& op) {
  for (Tensor bound : {op.operand(0), op.operand(2)}) {
    if (bound.rank() != 0) same_shapes({{op.operand(1), bound}});
  }
}

void two_way_branch(const Instruction& op) {
  require(op.operand(0).type() == ArrayType{DType::kBool, {}}, "its predicate must be one boolean");
}

void loop(const Instruction& op) {
  require(op.syntax().results.count == op.syntax().operands.size(),
          "it must have a result for each operand");
}

void leading_broadcast(const Instruction& op) {
  require(op.result_type().shape ==
              join(op.attributes().integers("broadcast_sizes"), op.operand(0).shape()),
          "its broadcast_sizes do not fit its result");
}

void dimension_size(const Instruction& op) {
  const Tensor x = op.operand(0);
  require(x.extent(op.attributes().axis("dimension", x.rank())) <= INT32_MAX,
          "the extent does not fit its 32-bit result");
}

void map(const Instruction& op) {
  require(op.attributes().integers("dimensions") == sequence(op.operand(0).rank()),
          "its dimensions must be all of the axes, in order");
}

void window_slice(const Instruction& op) {
  same_elements(op.operands_from(1));
  require(op.attributes().integers("slice_sizes") == op.result_type().shape,
          "its slice_sizes are not its result's shape");
  for (int64_t a = 0; a < std::min(op.operand(0).rank(), op.result_type().rank()); ++a) {
    require(op.result_type().shape[a] <= op.operand(0).extent(a), "the slice is too large");
  }
}

void window_update(const Instruction& op) { same_elements(op.operands_from(2)); }

// A region may compute in a wider type than its operands', but not in one of another kind.
void promotable(const Instruction& op, size_t region, std::span<const Tensor> arrays) {
  require(region < op.syntax().regions.size(), "it has too few regions");
  const auto parameters = op.importer().leaves(op.syntax().regions[region].arguments);
  for (size_t i = 0; i < std::min(arrays.size(), parameters.size()); ++i) {
    const DType from = arrays[i].dtype();
    const DType to = parameters[i]->as_array().dtype;
    const bool is_alike = info(from).kind == info(to).kind || (is_integer(from) && is_integer(to));
    require(is_alike && bit_width(from) <= bit_width(to), "its region takes {} in place of {}",
            name(to), name(from));
  }
}

// Each of the first `count` operands has the element type of the one `distance` further on.
void paired(const Instruction& op, size_t count, size_t distance) {
  for (size_t i = 0; i < count; ++i) same_elements({{op.operand(i), op.operand(i + distance)}});
  promotable(op, 0, op.operands_from(0).first(count));
}

void reduction(const Instruction& op) {
  paired(op, op.operands().size() / 2, op.operands().size() / 2);
}

void positive_window(const Instruction& op) {
  for (int64_t size : op.attributes().integers("window_dimensions")) {
    require(size > 0, "its window_dimensions must be positive");
  }
}

void windowed_reduction(const Instruction& op) {
  reduction(op);
  positive_window(op);
}

void select_and_scatter(const Instruction& op) {
  same_elements(op.operands());
  promotable(op, 1, op.operands_from(0).first(1));
  require(op.operand(2).rank() == 0, "its initial value must be a scalar");
  positive_window(op);
}

void addressing(const Instruction& op, Tensor indices, const IndexingNames& names) {
  const Dictionary& attributes = op.attributes();
  const Tensor x = op.operand(0);
  const Dims batch = attributes.axes(names.operand_batch, x.rank());
  for (std::string_view list : {names.window_axes, names.collapsed_axes, names.operand_batch}) {
    require(std::ranges::is_sorted(attributes.integers(list)), "its {} must be sorted", list);
  }
  for (std::string_view list : {names.collapsed_axes, names.indexed_axes}) {
    check_axes(fmt::format("its {} and {}", list, names.operand_batch),
               join(attributes.integers(list), batch), x.rank());
  }
  require(pick(x.shape(), batch) ==
              pick(indices.shape(), attributes.axes(names.indices_batch, indices.rank())),
          "its operand and its indices differ along a batch axis");
  require(is_integer(indices.dtype()), "its indices must be integers");
}

void dynamic_gather(const Instruction& op) { addressing(op, op.operand(1), kGatherNames); }

void gather(const Instruction& op) {
  dynamic_gather(op);
  const Dictionary& attributes = op.attributes();
  const Dims shape = op.operand(0).shape();
  const Dims sizes = attributes.integers("slice_sizes", std::ssize(shape));
  const Dims dropped = join(attributes.integers(kGatherNames.collapsed_axes),
                            attributes.integers(kGatherNames.operand_batch));
  for (int64_t a = 0; a < std::ssize(shape); ++a) {
    // JAX gives 1 for a dropped axis even if that is empty.
    require(sizes[a] >= 0 && sizes[a] <= (contains(dropped, a) ? 1 : shape[a]),
            "its slice size {} does not fit axis {}", sizes[a], a);
  }
}

void scatter(const Instruction& op) {
  const size_t count = op.operands().size() / 2;
  paired(op, count, count + 1);
  addressing(op, op.operand(count), kScatterNames);
}

// The array is followed by vectors of one number per feature, and then by any others like it.
template <size_t kVectors>
void normalization(const Instruction& op) {
  takes<kFloat>(op);
  const Tensor x = op.operand(0);
  const Dims features = {x.extent(op.attributes().axis("feature_index", x.rank()))};
  for (Tensor vector : op.operands_from(1).first(kVectors)) {
    require(vector.shape() == features, "{} is not one number per feature",
            to_string(vector.type()));
  }
  for (Tensor other : op.operands_from(1 + kVectors)) same_shapes({{x, other}});
}

void triangular_solve(const Instruction& op) {
  same_elements(op.operands());
  const Dims a = op.operand(0).shape();
  Dims b = op.operand(1).shape();
  require(a.size() >= 2 && a.size() == b.size(), "its operands must be matrices of one rank");
  b[b.size() - (op.attributes().flag("left_side") ? 1 : 2)] = a.back();
  require(a == b, "its matrices do not fit each other");
  const auto transpose = op.attributes().enumerator<Transpose>("transpose_a");
  require(transpose >= Transpose::kNone && transpose <= Transpose::kAdjoint,
          "its transpose_a is unknown");
}

void random(const Instruction& op) {
  const ArrayType scalar = {op.result_type().dtype, {}};
  require(op.operand(0).type() == scalar && op.operand(1).type() == scalar,
          "its first two operands must be scalars of its result's type");
}

constexpr int kAny = -1;

struct Form {
  std::string_view names;  // of StableHLO's operations, with spaces between
  int operands;
  int regions = 0;
  void (*check)(const Instruction&) = nullptr;
};

constexpr auto kForms = std::to_array<Form>({
    {"constant iota create_token", 0},
    {"abs bitcast_convert broadcast_in_dim cbrt ceil cholesky convert cosine count_leading_zeros "
     "exponential exponential_minus_one fft floor log log_plus_one logistic negate not popcnt "
     "reduce_precision reshape reverse rng_bit_generator round_nearest_even rsqrt sign sine slice "
     "sqrt tan tanh transpose",
     1},
    {"exp2 log2", 1},
    {"fma", 3},
    {"is_finite round_nearest_afz", 1, 0, takes<kFloat>},
    {"imag real", 1, 0, takes<kFractions>},
    {"add and atan2 compare complex divide maximum minimum multiply or power remainder shift_left "
     "shift_right_arithmetic shift_right_logical subtract xor",
     2, 0, binary},
    {"convolution dot dot_general pad", 2},
    {"batch_norm_grad", 5, 0, normalization<3>},
    {"batch_norm_inference", 5, 0, normalization<4>},
    {"batch_norm_training", 3, 0, normalization<2>},
    {"broadcast", 1, 0, leading_broadcast},
    {"case", 1, kAny},
    {"clamp", 3, 0, clamp},
    {"dynamic_gather", 3, 0, dynamic_gather},
    {"dynamic_slice", kAny, 0, window_slice},
    {"dynamic_update_slice", kAny, 0, window_update},
    {"gather", 2, 0, gather},
    {"get_dimension_size", 1, 0, dimension_size},
    {"if", 1, 2, two_way_branch},
    {"map", kAny, 1, map},
    {"reduce", kAny, 1, reduction},
    {"reduce_window", kAny, 1, windowed_reduction},
    {"rng", 3, 0, random},
    {"scatter", kAny, 1, scatter},
    {"select", 3, 0, choice},
    {"select_and_scatter", 3, 2, select_and_scatter},
    {"sort", kAny, 1},
    {"triangular_solve", 2, 0, triangular_solve},
    {"while", kAny, 2, loop},
});

const Form* form_of(std::string_view op_name) {
  // Never destroyed, because another thread may be compiling while the process exits.
  static const auto* const kByName = [] {
    auto forms = std::make_unique<HashMap<std::string_view, const Form*>>();
    for (const Form& form : kForms) {
      for (const auto name : std::views::split(form.names, ' ')) {
        forms->emplace(std::string_view(name.begin(), name.end()), &form);
      }
    }
    return forms.release();
  }();
  constexpr std::string_view kDialect = "stablehlo.";
  if (!op_name.starts_with(kDialect)) return nullptr;
  const auto found = kByName->find(op_name.substr(kDialect.size()));
  return found == kByName->end() ? nullptr : found->second;
}

void require_count(int wanted, size_t count, std::string_view what) {
  require(wanted == kAny || wanted == count, "it has {} {}, and takes {}", count, what, wanted);
}

}  // namespace

void check_constraints(const Instruction& op) {
  const Form* form = form_of(op.syntax().name);
  if (form == nullptr) return;
  require_count(form->operands, op.operands().size(), "operands");
  require_count(form->regions, op.syntax().regions.size(), "regions");
  if (form->check != nullptr) form->check(op);
}

}  // namespace pronghorn::stablehlo
