// The transfers that JAX does not use: the streams of `recv`, bitcasts, and our extension for what
// XLA's C++ interface has and its C one lacks.

#include <memory>

#include "base/boundary.h"
#include "base/layout.h"
#include "plugin/buffer.h"
#include "plugin/calls/function_table.h"
#include "plugin/client.h"
#include "plugin/event.h"
#include "plugin/execute_context.h"
#include "plugin/receive_stream.h"
#include "plugin/transfer.h"
#include "runtime/ffi/encoding.h"

namespace pronghorn::plugin {
namespace {

using enum abi::Slot;

// The chunk is ours whatever happens, and a bad one is the event's error.
void add_chunk(abi::StreamAddChunk& args) {
  const abi::Chunk chunk = given(args.chunk, "chunk");
  std::optional<Error> error;
  try {
    require(chunk.bytes.data != nullptr || chunk.bytes.size == 0, "the chunk's address is null");
    given(args.stream, "stream").add(chunk.bytes);
  } catch (...) {
    error = current_error();
  }
  if (chunk.deleter != nullptr) chunk.deleter(chunk.bytes.data, chunk.argument);
  args.done = Event::ended(error);
}

void define_streams(FunctionTable& table) {
  table.define<CopyToDeviceStream_Destroy>([](ReceiveStream* stream) {
    if (stream != nullptr) stream->close();
    delete stream;
  });
  table.define<CopyToDeviceStream_AddChunk, add_chunk>();
  table.define<CopyToDeviceStream_TotalBytes>(
      [](const ReceiveStream& stream) { return stream.total_bytes(); });
  table.define<CopyToDeviceStream_GranuleSize>([](const ReceiveStream&) { return int64_t{1}; });
  table.define<CopyToDeviceStream_CurrentBytes>(
      [](const ReceiveStream& stream) { return stream.current_bytes(); });
}

Device& local_device(Device* device) { return given(device, "device").local(); }

// Checks that the caller's memory is just what the array takes.
ArrayFormat format_of(const abi::HostArray& array) {
  ArrayFormat format = to_format({array.dims, array.type, nullptr});
  if (array.layout.size != 0) parse_layout(array.layout.view(), format);
  const int64_t bytes = laid_out_bytes(format);
  require(array.data.size == bytes && (array.data.data != nullptr || bytes == 0),
          "{} takes {} bytes in the layout {}, but was given {}", to_string(format.type), bytes,
          layout_text(format), array.data.size);
  return format;
}

ArrayFormat row_major(const abi::HostArray& array) {
  return to_format({array.dims, array.type, nullptr});
}

void to_infeed(abi::FeedTransfer& args) {
  const ArrayFormat format = format_of(args.array);
  const auto dense = Storage::copy_of(
      row_major(args.array), densify(format, args.array.data.data)->data(), byte_strides(format));
  local_device(args.device)
      .infeed.push(format.type, {dense->data(), static_cast<size_t>(format.type.bytes())});
}

void from_outfeed(abi::FeedTransfer& args) {
  const ArrayFormat format = format_of(args.array);
  std::vector<std::byte> dense(format.type.bytes());
  local_device(args.device).outfeed.pop(format.type, dense, [] {});
  lay_out(format, dense.data(), byte_strides(row_major(args.array)), args.array.data.data);
}

void buffer_from_layout(abi::BufferFromLayout& args) {
  const auto format = std::make_shared<const ArrayFormat>(format_of(args.array));
  args.buffer = new Buffer(format, *local_device(args.device).default_memory(),
                           densify(*format, args.array.data.data));
}

void buffer_to_layout(abi::BufferToLayout& args) {
  const Buffer& buffer = given(args.buffer, "buffer");
  const ArrayFormat format = format_of(args.array);
  const ArrayType type = {buffer.format().type.dtype, buffer.extents()};
  require(format.type == type, "the buffer is {}, not {}", to_string(type), to_string(format.type));
  lay_out(format, buffer.read()->data(), byte_strides(buffer.format()), args.array.data.data);
}

// The bits are those that XLA:CPU would hold, so this is PJRT's own way to send packed elements.
void bitcast(abi::BufferBitcast& args) {
  const Buffer& buffer = given(args.buffer, "buffer");
  const auto packed = [](ArrayFormat format) {
    format.is_packed = runtime::ffi::is_packed(format.type.dtype);
    return format;
  };
  const auto format =
      std::make_shared<const ArrayFormat>(to_format({args.dims, args.type, args.layout}));
  const ArrayFormat source = packed(buffer.format());
  require(laid_out_bytes(source) == laid_out_bytes(packed(*format)),
          "{} and {} do not have the same number of bytes", to_string(source.type),
          to_string(format->type));
  const Storage bits(laid_out_bytes(source));
  lay_out(source, buffer.read()->data(), byte_strides(source), bits.data());
  args.result = new Buffer(format, buffer.memory(), densify(packed(*format), bits.data()));
}

void define_host_extension(FunctionTable& table) {
  table.define<Host_TransferToInfeed, to_infeed>();
  table.define<Host_TransferFromOutfeed, from_outfeed>();
  table.define<Host_BufferFromLayout, buffer_from_layout>();
  table.define<Host_BufferToLayout, buffer_to_layout>();
  table.define<Host_SetSeed>(
      [](abi::SetSeed& args) { given(args.context, "execute context").seed = args.seed; });
  table.define<Host_SetProfile>(
      [](abi::SetProfile& args) { given(args.context, "execute context").profile = args.profile; });
}

}  // namespace

void define_host_calls(FunctionTable& table) {
  define_streams(table);
  table.define<Buffer_Bitcast, bitcast>();
  define_host_extension(table);
}

}  // namespace pronghorn::plugin
