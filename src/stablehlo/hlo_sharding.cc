#include "stablehlo/hlo_sharding.h"

#include <fmt/format.h>

#include <charconv>

#include "base/error.h"
#include "graph/mesh.h"

namespace pronghorn::stablehlo {
namespace {

class Parser {
 public:
  Parser(std::string_view text, int64_t partitions)
      : whole_(text), rest_(text), partitions_(partitions) {}

  HloSharding parse(int64_t rank) {
    HloSharding sharding = {.division = {.pieces = Dims(rank, 1)}};
    expect(take("{"));
    if (take("manual")) {
      sharding.is_manual = true;
    } else if (take("unknown")) {
      sharding.is_unknown = true;
    } else if (take("maximal")) {
      expect(take("device="));
      sharding.only_partition = number();
    } else if (take("unreduced")) {
      sharding.division.addends = partitions_;
      sharding.division.partitions = sequence(partitions_);
    } else if (!take("replicated")) {
      expect(take("devices="));
      read_tiles(rank, sharding);
    }
    return sharding;
  }

 private:
  void read_tiles(int64_t rank, HloSharding& sharding) {
    const Dims counts = grid_shape();
    const Dims partitions = take("<=") ? transposed_iota() : numbers();
    expect(std::ssize(partitions) == partitions_);
    // The axes after the array's own hold copies, then addends.
    Dims copies, addends;
    int64_t axis = rank;
    if (take("last_tile_dim_replicate")) copies.push_back(axis++);
    for (bool more = take("last_tile_dims={"); more; more = take(",")) {
      if (take("manual")) {
        sharding.is_manual = true;
        return;
      }
      const bool is_copy = take("replicated");
      expect(is_copy || take("unreduced"));
      (is_copy ? copies : addends).push_back(axis++);
    }
    expect(axis == std::ssize(counts));
    const Dims order = join(sequence(rank), join(copies, addends));
    sharding.division = {pick(counts, sequence(rank)), product(pick(counts, addends)),
                         graph::transposed_grid(partitions, counts, order)};
  }

  Dims transposed_iota() {
    const Dims shape = grid_shape();
    if (!take("T(")) return sequence(partitions_);
    const Dims order = numbers();
    expect(take(")") && order.size() == shape.size() &&
           other_axes(std::ssize(shape), order).empty());
    return graph::transposed_grid(sequence(partitions_), shape, order);
  }

  Dims grid_shape() {
    expect(take("["));
    Dims shape = numbers();
    int64_t left = partitions_;
    for (int64_t extent : shape) left = extent > 0 && left % extent == 0 ? left / extent : 0;
    expect(take("]") && left == 1);
    return shape;
  }

  Dims numbers() {
    Dims values = {number()};
    while (take(",")) values.push_back(number());
    return values;
  }

  int64_t number() {
    take("");
    uint32_t value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    expect(error == std::errc());
    rest_.remove_prefix(end - rest_.data());
    return value;
  }

  bool take(std::string_view word) {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  void expect(bool condition) const {
    if (condition) return;
    if (!whole_.starts_with('{')) {
      fail(Code::kUnimplemented,
           "shardings given as protocol buffers are not supported; JAX writes those for over 100 "
           "devices when jax_use_shardy_partitioner is off");
    }
    fail(Code::kInvalidArgument, "the sharding {} does not fit its array and {} partitions",
         whole_.substr(0, 200), partitions_);
  }

  std::string_view whole_;
  std::string_view rest_;
  int64_t partitions_;
};

}  // namespace

HloSharding HloSharding::parse(std::string_view text, int64_t rank, int64_t partitions) {
  return Parser(text, partitions).parse(rank);
}

std::string hlo_sharding_text(const Division& division) {
  const Dims& partitions = division.partitions;
  if (partitions.empty()) return "{replicated}";
  const int64_t copies = std::ssize(partitions) / product(division.pieces) / division.addends;
  return fmt::format("{{devices=[{}]{} last_tile_dims={{replicated, unreduced}}}}",
                     fmt::join(join(division.pieces, {{copies, division.addends}}), ","),
                     fmt::join(partitions, ","));
}

}  // namespace pronghorn::stablehlo
