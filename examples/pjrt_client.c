// Loads the plugin, compiles StableHLO text and runs it, with nothing but a C compiler:
//
//   cc examples/pjrt_client.c -o pjrt_client
//   ./pjrt_client path/to/libpronghorn.so
//
// An application would include OpenXLA's pjrt_c_api.h. This declares the little of it that it uses.

#include <dlfcn.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char kProgram[] =
    "func.func @main(%w: tensor<2x3xf32>, %x: tensor<3xf32>) -> tensor<2xf32> {\n"
    "  %product = stablehlo.dot %w, %x : (tensor<2x3xf32>, tensor<3xf32>) -> tensor<2xf32>\n"
    "  %y = stablehlo.tanh %product : tensor<2xf32>\n"
    "  return %y : tensor<2xf32>\n"
    "}\n";

// Every function takes one struct, which starts with a header, and returns an error or null.
typedef struct {
  size_t struct_size;
  void* extensions;
} Header;

typedef struct {
  Header header;
  Header version_header;
  int major_version, minor_version;
  void* (*functions[])(void* arguments);
} Api;

// Positions in the table of functions.
enum Function {
  kErrorMessage = 1,
  kPluginInitialize = 3,
  kEventDestroy = 5,
  kEventAwait = 8,
  kClientCreate = 10,
  kClientDestroy = 11,
  kClientAddressableDevices = 16,
  kClientCompile = 20,
  kClientBufferFromHostBuffer = 22,
  kLoadedExecutableDestroy = 50,
  kLoadedExecutableExecute = 55,
  kBufferDestroy = 58,
  kBufferToHostBuffer = 70,
};
enum { kF32 = 11 };

static const Api* api;

static void call(enum Function function, Header* arguments, size_t size) {
  arguments->struct_size = size;
  void* error = api->functions[function](arguments);
  if (error == NULL) return;
  struct {
    Header header;
    void* error;
    const char* text;
    size_t size;
  } message = {.header = {sizeof(message), NULL}, .error = error};
  api->functions[kErrorMessage](&message);
  fprintf(stderr, "%.*s\n", (int)message.size, message.text);
  exit(EXIT_FAILURE);
}
#define CALL(function, arguments) call(function, &(arguments).header, sizeof(arguments))

// For the functions that take one object and give nothing.
static void call_on(enum Function function, void* object) {
  struct {
    Header header;
    void* object;
  } arguments = {.object = object};
  CALL(function, arguments);
}

static void finish(void* event) {
  call_on(kEventAwait, event);
  call_on(kEventDestroy, event);
}

static void load_plugin(const char* path) {
  void* library = dlopen(path, RTLD_NOW);
  const Api* (*get_api)(void) = NULL;
  if (library != NULL) *(void**)&get_api = dlsym(library, "GetPjrtApi");
  if (get_api == NULL) {
    fprintf(stderr, "%s\n", dlerror());
    exit(EXIT_FAILURE);
  }
  api = get_api();
  Header initialize = {0};
  call(kPluginInitialize, &initialize, sizeof(initialize));
}

static void* create_client(void) {
  struct {
    Header header;
    const void* options;
    size_t option_count;
    void* key_value_store[4];
    void* client;
  } create = {.options = NULL};
  CALL(kClientCreate, create);
  return create.client;
}

static void* first_device(void* client) {
  struct {
    Header header;
    void* client;
    void** devices;
    size_t count;
  } list = {.client = client};
  CALL(kClientAddressableDevices, list);
  return list.devices[0];
}

static void* compile(void* client, const char* text) {
  struct {
    Header header;
    const char* code;
    size_t code_size;
    const char* format;
    size_t format_size;
  } program = {{sizeof(program), NULL}, text, strlen(text), "mlir", strlen("mlir")};
  struct {
    Header header;
    void* client;
    void* program;
    const char* options;  // a CompileOptionsProto; an empty one means one device
    size_t options_size;
    void* executable;
  } request = {.client = client, .program = &program};
  CALL(kClientCompile, request);
  return request.executable;
}

static void* to_device(void* client, const float* data, const int64_t* shape, size_t rank) {
  struct {
    Header header;
    void* client;
    const void* data;
    int type;
    const int64_t* shape;
    size_t rank;
    const int64_t* strides;
    size_t stride_count;
    int semantics;  // 0: the data is copied before the call returns
    void *device, *memory, *layout, *done, *buffer;
  } copy = {.client = client,
            .data = data,
            .type = kF32,
            .shape = shape,
            .rank = rank,
            .device = first_device(client)};
  CALL(kClientBufferFromHostBuffer, copy);
  finish(copy.done);
  return copy.buffer;
}

static void to_host(void* buffer, void* data, size_t size) {
  struct {
    Header header;
    void *buffer, *layout, *data;
    size_t size;
    void* done;
  } copy = {.buffer = buffer, .data = data, .size = size};
  CALL(kBufferToHostBuffer, copy);
  finish(copy.done);
}

// The lists of arguments, results and events have an entry for each device.
static void execute(void* executable, void** arguments, size_t argument_count, void** results) {
  struct {
    Header header;
    void *send_callbacks, *receive_callbacks;
    size_t send_count, receive_count;
    int launch_id;
    const int64_t* undonatable;
    size_t undonatable_count;
    void* context;
  } options = {.header = {sizeof(options), NULL}};
  void* done = NULL;
  struct {
    Header header;
    void *executable, *options;
    void*** arguments;
    size_t device_count, argument_count;
    void*** results;
    void** done;
    void* device;
  } run = {{0}, executable, &options, &arguments, 1, argument_count, &results, &done, NULL};
  CALL(kLoadedExecutableExecute, run);
  finish(done);
}

int main(int argc, char** argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: %s path/to/libpronghorn.so\n", argv[0]);
    return EXIT_FAILURE;
  }
  load_plugin(argv[1]);
  void* client = create_client();
  void* executable = compile(client, kProgram);

  const float weights[] = {1, 0, -1, 0.5F, 0.25F, 0};
  const float x[] = {0.5F, 1, 1.5F};
  void* arguments[] = {to_device(client, weights, (int64_t[]){2, 3}, 2),
                       to_device(client, x, (int64_t[]){3}, 1)};
  void* result = NULL;
  execute(executable, arguments, 2, &result);
  float y[2];
  to_host(result, y, sizeof(y));
  printf("tanh(w x) = [%.4f, %.4f]\n", y[0], y[1]);

  call_on(kBufferDestroy, result);
  call_on(kBufferDestroy, arguments[0]);
  call_on(kBufferDestroy, arguments[1]);
  call_on(kLoadedExecutableDestroy, executable);
  call_on(kClientDestroy, client);
  return EXIT_SUCCESS;
}
