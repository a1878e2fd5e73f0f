#include <algorithm>
#include <memory>
#include <utility>

#include "base/boundary.h"
#include "base/guard_pages.h"
#include "base/layout.h"
#include "plugin/buffer.h"
#include "plugin/calls/function_table.h"
#include "plugin/client.h"
#include "plugin/event.h"
#include "plugin/transfer.h"

namespace pronghorn::plugin {
namespace {

using enum abi::Slot;

// XLA:CPU copies a host array unless it has this alignment, and large NumPy arrays never do.
// Programs count on that when they refill an array after device_put, so we borrow no more often.
constexpr int64_t kBorrowedAlignment = 64;

Buffer::Format shared_format(const abi::Shape& shape) {
  return std::make_shared<const ArrayFormat>(to_format(shape));
}

// Callers name a memory or, in the older way, a device.
Memory& destination(Memory* memory, Device* device) {
  return memory != nullptr ? *memory : *given(device, "device").local().default_memory();
}

void require_data(const void* data, const ArrayFormat& format) {
  require(data != nullptr || format.type.size() == 0, "the array's address is null");
}

// Narrow elements are always copied, to clear their unused bits.
bool can_borrow(const ArrayFormat& format, const void* data, int64_t alignment) {
  const bool is_narrow = format.type.dtype != DType::kBool && bit_width(format.type.dtype) < 8;
  return !is_narrow && data != nullptr && reinterpret_cast<uintptr_t>(data) % alignment == 0;
}

Dims host_strides(const abi::BufferFromHost& args, const ArrayFormat& format) {
  const abi::List<const int64_t> strides = args.byte_strides;
  if (strides.size == 0) return byte_strides(to_format({args.dims, args.type, nullptr}));
  require(strides.data != nullptr && strides.size == format.type.shape.size(),
          "{} strides for {} axes", strides.size, format.type.rank());
  return {strides.begin(), strides.end()};
}

void from_host(abi::BufferFromHost& args) {
  Memory& memory = destination(args.memory, args.device);
  const Buffer::Format format = shared_format({args.dims, args.type, args.layout});
  require_data(args.data, *format);
  const Dims strides = host_strides(args, *format);
  const bool may_borrow = args.semantics == abi::HostBufferSemantics::kImmutableZeroCopy ||
                          args.semantics == abi::HostBufferSemantics::kMutableZeroCopy;
  if (may_borrow && !guarded_edge() && can_borrow(*format, args.data, kBorrowedAlignment) &&
      has_strides(*format, strides)) {
    auto done = std::make_unique<Event>(Event::pending());
    const auto release = [event = *done] { event.set(std::nullopt); };
    args.buffer = new Buffer(format, memory, std::make_shared<Storage>(args.data, release));
    args.done_with_host_buffer = done.release();
  } else {
    args.buffer = new Buffer(format, memory, Storage::copy_of(*format, args.data, strides));
    args.done_with_host_buffer = Event::ended();
  }
}

// jaxlib cannot fall back on a copy when a plugin refuses a view, so we copy where we must.
void view(abi::BufferView& args) {
  Memory& memory = destination(args.memory, args.device);
  const Buffer::Format format = shared_format(args.shape);
  require_data(args.data, *format);
  if (args.stream != 0) fail(Code::kUnimplemented, "a CPU has no streams for a view to wait on");
  const auto release = [on_delete = args.on_delete, data = args.data,
                        argument = args.on_delete_argument] {
    if (on_delete != nullptr) on_delete(data, argument);
  };
  if (is_dense(*format) &&
      can_borrow(*format, args.data, byte_width(real_dtype(format->type.dtype)))) {
    args.buffer = new Buffer(format, memory, std::make_shared<Storage>(args.data, release));
  } else {
    args.buffer =
        new Buffer(format, memory, densify(*format, static_cast<const std::byte*>(args.data)));
    release();
  }
}

void uninitialized(abi::BufferUninitialized& args) {
  const Buffer::Format format = shared_format(args.shape);
  args.buffer = new Buffer(format, destination(args.memory, args.device),
                           std::make_shared<Storage>(format->type.bytes()));
}

void of_error(abi::BufferOfError& args) {
  const std::optional<Error> error = to_error(args.status);
  require(error.has_value(), "an error buffer needs an error");
  args.buffer = new Buffer(shared_format(args.shape), given(args.memory, "memory"), nullptr);
  args.buffer->set_error(*error);
}

// Copies at once, or else when the run that makes the buffer has ended.
template <typename Copy>
Event* copy_when_ready(const Buffer& buffer, Copy copy) {
  if (!buffer.is_pending()) {
    copy(buffer);
    return Event::ended();
  }
  struct Transfer {
    std::unique_ptr<Buffer> source;
    Copy copy;
    Event done = Event::pending_in_this_process();
  };
  auto* const transfer = new Transfer{buffer.share(), std::move(copy)};
  Event* const handle = transfer->done.handle();
  const auto finish = [](abi::ErrorHandle* failure, void* argument) {
    if (failure != nullptr) failure->methods->destroy(failure);  // reading will throw it again
    const std::unique_ptr<Transfer> transfer(static_cast<Transfer*>(argument));
    std::optional<Error> error;
    try {
      transfer->copy(*transfer->source);
    } catch (...) {
      error = current_error();
    }
    transfer->done.set(std::move(error));
  };
  transfer->source->ready().on_ready(finish, transfer);
  return handle;
}

// Without a layout, the host gets the buffer's order of axes but no tiles and no padding.
void to_host(abi::BufferToHost& args) {
  const Buffer& buffer = given(args.buffer, "buffer");
  const ArrayFormat& format = buffer.format();
  const ArrayFormat wanted =
      args.layout == nullptr
          ? ArrayFormat{{format.type.dtype, buffer.extents()}, format.minor_to_major}
          : to_format({buffer.extents(), element_type(format), args.layout});
  const auto bytes = static_cast<size_t>(laid_out_bytes(wanted));
  if (args.destination.data == nullptr) {
    args.destination.size = bytes;
    return;
  }
  require(args.destination.size >= bytes, "the array has {} bytes, but there is room for {}", bytes,
          args.destination.size);
  args.event = copy_when_ready(buffer, [wanted, to = args.destination.data](const Buffer& from) {
    lay_out(wanted, from.read()->data(), byte_strides(from.format()), to);
  });
}

void raw_to_host(abi::BufferRawToHost& args) {
  const Buffer& buffer = given(args.buffer, "buffer");
  const int64_t bytes = laid_out_bytes(buffer.format());
  require(args.offset >= 0 && args.size >= 0 && args.size <= bytes - args.offset,
          "cannot read {} bytes at offset {} of a buffer of {}", args.size, args.offset, bytes);
  require(args.destination != nullptr || args.size == 0, "the destination is null");
  args.event = copy_when_ready(buffer, [args, bytes](const Buffer& from) {
    const ArrayFormat& format = from.format();
    std::shared_ptr<Storage> raw = from.read();
    if (!is_dense(format)) {
      const std::shared_ptr<Storage> dense = std::exchange(raw, std::make_shared<Storage>(bytes));
      lay_out(format, dense->data(), byte_strides(format), raw->data());
    }
    std::copy_n(raw->data() + args.offset, args.size, args.destination);
  });
}

void define_transfers(FunctionTable& table) {
  table.define<Client_BufferFromHostBuffer, from_host>();
  table.define<Client_CreateViewOfDeviceBuffer, view>();
  table.define<Client_CreateUninitializedBuffer, uninitialized>();
  table.define<Client_CreateErrorBuffer, of_error>();
  table.define<Buffer_ToHostBuffer, to_host>();
  table.define<Buffer_CopyRawToHost, raw_to_host>();
  table.define<Buffer_CopyToMemory>([](abi::BufferCopy<Memory>& args) {
    args.copy = given(args.buffer, "buffer").copy_to(given(args.destination, "memory")).release();
  });
  table.define<Buffer_CopyToDevice>([](abi::BufferCopy<Device>& args) {
    Memory& memory = destination(nullptr, args.destination);
    args.copy = given(args.buffer, "buffer").copy_to(memory).release();
  });
}

void define_properties(FunctionTable& table) {
  table.define<Buffer_ElementType>(
      [](const Buffer& buffer) { return element_type(buffer.format()); });
  table.define<Buffer_Dimensions>([](const Buffer& buffer) {
    const std::span<const int64_t> shape = dimensions(buffer.format());
    return abi::List<const int64_t>(shape);
  });
  table.define<Buffer_UnpaddedDimensions>([](const Buffer& buffer) {
    return abi::List<const int64_t>(buffer.extents().data(), dimensions(buffer.format()).size());
  });
  // PJRT has these as size_t, which has the same bits.
  table.define<Buffer_DynamicDimensionIndices>(
      [](const Buffer& buffer) { return abi::List<const int64_t>(buffer.format().dynamic_axes); });
  table.define<Buffer_GetMemoryLayout>([](const Buffer& buffer) { return buffer.memory_layout(); });
  table.define<Buffer_OnDeviceSizeInBytes>(
      [](const Buffer& buffer) { return laid_out_bytes(buffer.format()); });
  table.define<Buffer_Memory>([](const Buffer& buffer) { return &buffer.memory(); });
  table.define<Buffer_Device>([](const Buffer& buffer) { return buffer.memory().device(); });
  // Clients take this as leave to read the memory in place.
  table.define<Buffer_IsOnCpu>([](const Buffer& buffer) {
    return is_dense(buffer.format()) && buffer.format().dynamic_axes.empty();
  });
}

void define_lifetime(FunctionTable& table) {
  table.define<Buffer_Destroy>([](Buffer* buffer) { delete buffer; });
  table.define<Buffer_Delete>([](Buffer& buffer) { buffer.delete_contents(); });
  table.define<Buffer_IsDeleted>([](const Buffer& buffer) { return buffer.is_deleted(); });
  table.define<Buffer_ReadyEvent>([](const Buffer& buffer) { return buffer.ready().handle(); });
  table.define<Buffer_IncreaseExternalReferenceCount>(
      [](Buffer& buffer) { buffer.add_external_reference(); });
  table.define<Buffer_DecreaseExternalReferenceCount>(
      [](Buffer& buffer) { buffer.drop_external_reference(); });
  const auto address = [](const Buffer& buffer) { return buffer.address(); };
  table.define<Buffer_UnsafePointer>(address);
  table.define<Buffer_OpaqueDeviceMemoryDataPointer>(address);
}

}  // namespace

void define_buffer_calls(FunctionTable& table) {
  define_transfers(table);
  define_properties(table);
  define_lifetime(table);
}

}  // namespace pronghorn::plugin
