#pragma once

#include <cstdint>
#include <protozero/pbf_reader.hpp>
#include <string_view>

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

}  // namespace pronghorn::plugin
