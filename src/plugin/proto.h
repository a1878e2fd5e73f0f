#pragma once

#include <cstdint>
#include <protozero/pbf_reader.hpp>
#include <string_view>
#include <vector>

// One field of a protobuf message, or its default if it is absent. A malformed message throws
// protozero::exception.
namespace pronghorn::plugin {

inline std::string_view proto_bytes(std::string_view message, int field) {
  protozero::pbf_reader reader(message.data(), message.size());
  if (!reader.next(field, protozero::pbf_wire_type::length_delimited)) return {};
  const protozero::data_view bytes = reader.get_view();
  return {bytes.data(), bytes.size()};
}

inline int64_t proto_integer(std::string_view message, int field) {
  protozero::pbf_reader reader(message.data(), message.size());
  return reader.next(field, protozero::pbf_wire_type::varint) ? reader.get_int64() : 0;
}

// A repeated field, packed or not.
inline std::vector<int64_t> proto_integers(std::string_view message, int field) {
  std::vector<int64_t> values;
  protozero::pbf_reader reader(message.data(), message.size());
  while (reader.next(field)) {
    if (reader.has_wire_type(protozero::pbf_wire_type::varint)) {
      values.push_back(reader.get_int64());
    } else if (reader.has_wire_type(protozero::pbf_wire_type::length_delimited)) {
      for (int64_t value : reader.get_packed_int64()) values.push_back(value);
    } else {
      reader.skip();
    }
  }
  return values;
}

}  // namespace pronghorn::plugin
