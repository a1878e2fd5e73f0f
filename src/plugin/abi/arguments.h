#pragma once

#include <xla/ffi/api/c_api.h>

#include "plugin/abi/values.h"

namespace pronghorn::plugin {
class Buffer;
class Client;
class Event;
struct Device;
struct ExecutableHandle;
struct ExecuteContext;
struct Layout;
class LoadedExecutable;
class Memory;
class ReceiveStream;
class Topology;
}  // namespace pronghorn::plugin

// The arguments of each PJRT function. Fields at the end that we do not use are left out, so
// callers that are older than those fields work too. `kNewerWords` counts the eight-byte words at
// the end that we do use but that a caller may lack.
namespace pronghorn::plugin::abi {

// Most functions take one object and give at most one result.
template <typename Object, typename Result = void>
struct Args {
  Header header;
  Object* object;
  Result result;
};
template <typename Object>
struct Args<Object, void> {
  Header header;
  Object* object;
};

// Those without an object.
template <typename Result>
struct Args<void, Result> {
  Header header;
  Result result;
};
template <>
struct Args<void, void> {
  Header header;
};

using EventCallback = void (*)(ErrorHandle* error, void* argument);

struct EventOnReady {
  Header header;
  Event* event;
  EventCallback callback;
  void* argument;
};

struct EventSet {
  Header header;
  Event* event;
  Status status;
};

using MakeError = ErrorHandle* (*)(int32_t code, const char* message, size_t size);

struct KeyValueGet {
  Header header = {sizeof(KeyValueGet)};
  Text key;
  int timeout_milliseconds;
  const MakeError* make_error;
  void* argument;
  List<char> value;
  void (*free_value)(char* value);
};

struct KeyValuePut {
  Header header = {sizeof(KeyValuePut)};
  Text key;
  Text value;
  const MakeError* make_error;
  void* argument;
};

struct KeyValueStore {
  ErrorHandle* (*get)(KeyValueGet* args);
  void* get_argument;
  ErrorHandle* (*put)(KeyValuePut* args);
  void* put_argument;
};

struct ClientCreate {
  Header header;
  List<const NamedValue> options;
  KeyValueStore store;
  Client* client;
};

struct ClientLookupDevice {
  Header header;
  Client* client;
  int id;
  Device* device;
};

struct ClientDefaultDeviceAssignment {
  Header header;
  Client* client;
  int replicas;
  int partitions;
  CountedList<int> assignment;
};

struct OptionalCount {
  int64_t value = 0;
  bool is_set = false;
};

struct DeviceMemoryStats {
  int64_t bytes_in_use;
  OptionalCount peak_bytes_in_use, allocations, largest_allocation, bytes_limit, bytes_reserved,
      peak_bytes_reserved, bytes_reservable_limit, largest_free_block, pool_bytes, peak_pool_bytes;
};

struct DeviceAttributes {
  List<const NamedValue> attributes;
  void* owner;
  void (*deleter)(void* owner);
};

struct TopologyCreate {
  Header header;
  Text name;
  List<const NamedValue> options;
  Topology* topology;
};

struct TopologyDeserialize {
  Header header;
  Text bytes;
  Topology* topology;
};

struct BufferFromHost {
  Header header;
  Client* client;
  const void* data;
  ElementType type;
  List<const int64_t> dims;
  List<const int64_t> byte_strides;  // empty for row-major
  HostBufferSemantics semantics;
  Device* device;
  Memory* memory;
  const MemoryLayout* layout;
  Event* done_with_host_buffer;
  Buffer* buffer;
};

struct BufferView {
  static constexpr size_t kNewerWords = 1;
  Header header;
  Client* client;
  void* data;
  Shape shape;
  Device* device;
  void (*on_delete)(void* data, void* argument);
  void* on_delete_argument;
  intptr_t stream;
  Buffer* buffer;
  Memory* memory;
};

struct BufferUninitialized {
  Header header;
  Client* client;
  Shape shape;
  Device* device;
  Memory* memory;
  Buffer* buffer;
};

struct BufferOfError {
  Header header;
  Client* client;
  Status status;
  Shape shape;
  Memory* memory;
  Buffer* buffer;
};

struct BufferToHost {
  Header header;
  Buffer* buffer;
  const MemoryLayout* layout;
  List<std::byte> destination;  // null to ask for the size
  Event* event;
};

struct BufferRawToHost {
  Header header;
  Buffer* buffer;
  std::byte* destination;
  int64_t offset;
  int64_t size;
  Event* event;
};

template <typename Destination>
struct BufferCopy {
  Header header;
  Buffer* buffer;
  Destination* destination;
  Buffer* copy;
};

struct BufferBitcast {
  Header header;
  Buffer* buffer;
  ElementType type;
  List<const int64_t> dims;
  const MemoryLayout* layout;
  Buffer* result;
};

struct ClientCompile {
  Header header;
  Client* client;
  const Program* program;
  Text options;
  LoadedExecutable* executable;
};

struct Compile {
  Header header;
  const Topology* topology;
  const Program* program;
  Text options;
  Client* client;
  ExecutableHandle* executable;
};

struct ClientLoad {
  Header header;
  Client* client;
  ExecutableHandle* executable;
  Text options;
  LoadedExecutable* loaded;
};

struct DeserializeAndLoad {
  static constexpr size_t kNewerWords = 2;
  Header header;
  Client* client;
  Text bytes;
  LoadedExecutable* loaded;
  Text options;  // empty to keep those that it was compiled with
};

struct OptimizedProgram {
  Header header;
  ExecutableHandle* executable;
  Program* program;  // whose code is null to ask for the size
};

struct CompiledMemoryStats {
  struct Bytes {
    int64_t code, arguments, outputs, aliased, temporary;
  };
  static constexpr size_t kNewerWords = 5;
  Header header;
  ExecutableHandle* executable;
  Bytes device, host;
  int64_t peak, total, allocated, indefinite, unpadded_heap;
};

struct OutputDimensions {
  size_t outputs;
  const int64_t* dims;
  const size_t* ranks;
};

struct LogicalDeviceId {
  int replica;
  int partition;
};

struct Chunk {
  List<std::byte> bytes;
  void (*deleter)(void* data, void* argument);
  void* argument;
};

struct SendCallback {
  int64_t channel;
  void* argument;
  ErrorHandle* (*function)(Chunk* chunk, const MakeError* make_error, size_t total_bytes,
                           bool is_last, void* argument);
};

struct ReceiveCallback {
  int64_t channel;
  void* argument;
  void (*function)(ReceiveStream* stream, void* argument);
};

struct StreamAddChunk {
  Header header;
  ReceiveStream* stream;
  const Chunk* chunk;
  Event* done;
};

struct ExecuteOptions {
  static constexpr size_t kNewerWords = 11;
  Header header;
  const SendCallback* const* send_callbacks;  // by device
  const ReceiveCallback* const* receive_callbacks;
  size_t sends;
  size_t receives;
  int launch_id;
  List<const int64_t> undonatable;
  const ExecuteContext* context;
  void* unread[8];  // the call's location, tasks, slices, and callbacks for HLO values
  List<const NamedValue> custom_options;
};

struct Execute {
  Header header;
  LoadedExecutable* executable;
  const ExecuteOptions* options;
  Buffer* const* const* arguments;  // by device
  size_t devices;
  size_t argument_count;
  Buffer** const* outputs;  // by device
  Event** done;             // by device; may be null
  Device* device;           // may be null
};

struct DefaultLayout {
  Header header;
  void* client_or_topology;
  ElementType type;
  List<const int64_t> dims;
  Layout* layout;
};

struct FfiRegisterType {
  struct Info {
    void (*deleter)(void* object);
  };
  Header header;
  Text name;
  int64_t id;
  const Info* info;
};

struct FfiAddUserData {
  Header header;
  ExecuteContext* context;
  int64_t type_id;
  void* object;
};

struct FfiRegisterHandler {
  struct {
    size_t struct_size;
  } header;
  Text name;
  XLA_FFI_Handler* execute;
  Text platform;
  XLA_FFI_Handler_Traits traits;
};

struct RegisterUntypedTarget {
  Header header;
  Text name;
  void* function;
};

// While `thread` runs a program, it calls `is_interrupted` a few times a second. If that says so,
// the run ends, and its results and its event hold the error CANCELLED.
struct WatchForInterrupts {
  Header header;
  uint64_t thread;  // a pthread_t
  bool (*is_interrupted)();
};

// The host extension.

struct HostArray {
  List<std::byte> data;
  ElementType type;
  List<const int64_t> dims;
  Text layout;  // in XLA's notation; empty for row-major
};

struct FeedTransfer {
  Header header;
  Device* device;
  HostArray array;
};

struct BufferFromLayout {
  Header header;
  Device* device;
  HostArray array;
  Buffer* buffer;
};

struct BufferToLayout {
  Header header;
  Buffer* buffer;
  HostArray array;
};

struct SetSeed {
  Header header;
  ExecuteContext* context;
  uint64_t seed;
};

// Written by a run that succeeds, before its event ends.
struct ExecutionProfile {
  int64_t run_id;
  int64_t launch_id;
  int64_t nanoseconds;
};

struct SetProfile {
  Header header;
  ExecuteContext* context;
  ExecutionProfile* profile;  // null for none
};

}  // namespace pronghorn::plugin::abi
