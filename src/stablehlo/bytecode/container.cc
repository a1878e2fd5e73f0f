#include "stablehlo/bytecode/container.h"

#include <algorithm>
#include <array>

namespace pronghorn::stablehlo::bytecode {
namespace {

constexpr size_t kMagicBytes = 4;
// What every StableHLO since 0.15 writes.
constexpr uint64_t kFormatVersion = 6;

enum SectionId : uint8_t {
  kStrings,
  kDialects,
  kEntries,
  kEntrySizes,
  kOperations,
  kProperties = 8,
  kSectionCount,
};

struct Section {
  uint8_t id;
  std::string_view contents;
};

Section read_section(Cursor& cursor, std::string_view file) {
  constexpr uint8_t kAligned = 0x80;
  const uint8_t header = cursor.byte();
  const uint64_t size = cursor.varint();
  if ((header & kAligned) != 0) {
    const uint64_t alignment = cursor.varint();
    if (!std::has_single_bit(alignment)) malformed("an alignment is not a power of two");
    const uint64_t offset = cursor.rest().data() - file.data();
    cursor.bytes(-offset & (alignment - 1));
  }
  return {static_cast<uint8_t>(header & ~kAligned), cursor.bytes(size)};
}

void read_header(Cursor& cursor) {
  cursor.bytes(kMagicBytes);
  if (const uint64_t version = cursor.varint(); version != kFormatVersion) {
    fail(Code::kUnimplemented, "the program is MLIR bytecode of version {}, not {}", version,
         kFormatVersion);
  }
  while (cursor.byte() != 0) {  // the producer's name
  }
}

// Sizes come first, last string first, and count a terminating zero.
std::vector<std::string_view> read_strings(Cursor cursor) {
  std::vector<uint64_t> sizes(cursor.count());
  for (uint64_t& size : sizes) size = cursor.varint();
  std::ranges::reverse(sizes);
  std::vector<std::string_view> strings;
  strings.reserve(sizes.size());
  for (uint64_t size : sizes) strings.push_back(cursor.bytes(size).substr(0, size - 1));
  return strings;
}

std::vector<std::string_view> read_dialect_names(Cursor& cursor, const Container& container) {
  std::vector<std::string_view> names(cursor.count());
  for (std::string_view& name : names) {
    const auto [index, has_version] = cursor.flagged();
    name = lookup(container.strings, index);
    if (has_version) read_section(cursor, container.file);
  }
  return names;
}

Dialect dialect_named(std::string_view name) {
  if (name == "builtin") return Dialect::kBuiltin;
  if (name == "sdy") return Dialect::kShardy;
  return name == "vhlo" ? Dialect::kVhlo : Dialect::kOther;
}

std::vector<Entry> read_entries(size_t count, Cursor& sizes, Cursor& contents,
                                const std::vector<std::string_view>& dialects) {
  std::vector<Entry> entries;
  entries.reserve(count);
  while (entries.size() < count) {
    const Dialect dialect = dialect_named(lookup(dialects, sizes.varint()));
    for (size_t left = sizes.count(); left > 0; --left) {
      const auto [size, is_binary] = sizes.flagged();
      entries.push_back({is_binary ? dialect : Dialect::kOther, contents.bytes(size)});
    }
  }
  return entries;
}

}  // namespace

Container::Container(std::string_view bytes) : file(bytes) {
  Cursor cursor(bytes);
  read_header(cursor);
  std::array<Cursor, kSectionCount> sections;
  while (!cursor.done()) {
    const Section section = read_section(cursor, file);
    lookup(sections, section.id) = Cursor(section.contents);
  }

  strings = read_strings(sections[kStrings]);

  Cursor& names = sections[kDialects];
  const std::vector<std::string_view> dialects = read_dialect_names(names, *this);
  op_names.reserve(names.count());
  while (!names.done()) {
    const std::string_view dialect = lookup(dialects, names.varint());
    for (size_t left = names.count(); left > 0; --left) {
      op_names.push_back({dialect, lookup(strings, names.flagged().value)});
    }
  }

  Cursor& sizes = sections[kEntrySizes];
  const size_t attribute_count = sizes.count();
  const size_t type_count = sizes.count();
  attributes = read_entries(attribute_count, sizes, sections[kEntries], dialects);
  types = read_entries(type_count, sizes, sections[kEntries], dialects);

  if (Cursor& blobs = sections[kProperties]; !blobs.done()) {
    properties.resize(blobs.count());
    for (std::string_view& blob : properties) blob = blobs.blob();
  }
  operations = sections[kOperations].rest();
}

std::string_view Container::nested_section(Cursor& cursor) const {
  const Section section = read_section(cursor, file);
  if (section.id != kOperations) malformed("a region is in the wrong kind of section");
  return section.contents;
}

}  // namespace pronghorn::stablehlo::bytecode
