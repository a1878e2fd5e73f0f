#include "base/layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "base/error.h"

namespace pronghorn {
namespace {

// XLA's own layouts have up to three.
constexpr size_t kMaxTiles = 8;

bool take(std::string_view& text, std::string_view prefix) {
  const bool is_there = text.starts_with(prefix);
  if (is_there) text.remove_prefix(prefix.size());
  return is_there;
}

Dims take_integers(std::string_view& text) {
  Dims values;
  do {
    int64_t value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc()) break;
    values.push_back(value);
    text.remove_prefix(end - text.data());
  } while (take(text, ","));
  return values;
}

}  // namespace

void parse_layout(std::string_view text, Signature::Array& array) {
  std::string compact(text);
  std::erase(compact, ' ');
  std::string_view rest = compact;
  const auto group = [&] {
    Dims values = take_integers(rest);
    require(!values.empty() && take(rest, ")"), "the layout {} needs numbers in its brackets",
            text);
    return values;
  };
  require(take(rest, "{"), "the layout {} is not in braces", text);
  array.minor_to_major = take_integers(rest);
  require(std::ranges::is_permutation(array.minor_to_major, sequence(array.type.rank())),
          "the layout {} does not fit an array of rank {}", text, array.type.rank());
  take(rest, ":");
  array.tiles.clear();
  if (take(rest, "T")) {
    while (take(rest, "(")) array.tiles.push_back(group());
  }
  const DType dtype = array.type.dtype;
  const int64_t bits = take(rest, "E(") ? group()[0] : 8 * byte_width(dtype);
  array.is_packed = bits != 8 * byte_width(dtype);
  require(!array.is_packed || (bits == bit_width(dtype) && dtype != DType::kBool),
          "an element of type {} cannot take {} bits", name(dtype), bits);
  if (take(rest, "S(")) group();  // the memory space, of which there is one
  if (rest != "}") {
    fail(Code::kUnimplemented, "the layout {} is not supported: only dense and tiled ones are",
         text);
  }
  laid_out_bytes(array);
}

std::string layout_text(const Signature::Array& array) {
  if (array.is_token) return "{}";
  std::string details = array.tiles.empty() ? "" : "T";
  for (const Dims& tile : array.tiles) details += fmt::format("({})", fmt::join(tile, ","));
  if (array.is_packed) details += fmt::format("E({})", bit_width(array.type.dtype));
  return fmt::format("{{{}{}{}}}", fmt::join(array.minor_to_major, ","), details.empty() ? "" : ":",
                     details);
}

Dims tiled_shape(const Dims& shape, const Dims& tile) {
  Dims counts = join(Dims(tile.size() - std::min(tile.size(), shape.size()), 1), shape);
  for (size_t i = 1; i <= tile.size(); ++i) {
    int64_t& count = counts[counts.size() - i];
    count = ceil_div(count, tile[tile.size() - i]);
  }
  return join(counts, tile);
}

int64_t laid_out_bytes(const Signature::Array& array) {
  require(array.tiles.size() <= kMaxTiles, "a layout may have at most {} tiles", kMaxTiles);
  Dims shape = stored_shape(array.type.shape, array.minor_to_major);
  for (const Dims& tile : array.tiles) {
    require(!tile.empty() && std::ranges::min(tile) > 0 && std::ranges::max(tile) <= INT32_MAX,
            "the tile {} is not supported: its extents must be positive", to_string(tile));
    shape = tiled_shape(shape, tile);
  }
  int64_t bits = array.is_packed ? bit_width(array.type.dtype) : 8 * byte_width(array.type.dtype);
  for (int64_t extent : shape) {
    require(!__builtin_mul_overflow(bits, extent, &bits), "{} is too large in the layout {}",
            to_string(array.type), layout_text(array));
  }
  return bits / 8 + (bits % 8 != 0 ? 1 : 0);
}

}  // namespace pronghorn
