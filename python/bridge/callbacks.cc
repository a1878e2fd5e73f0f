#include "bridge/callbacks.h"

#include <xla/ffi/api/ffi.h>

#include <string_view>
#include <utility>

#include "bridge/interpreter.h"
#include "runtime/ffi/registry.h"

namespace pronghorn::bridge {
namespace {

namespace ffi = xla::ffi;

// The executable's Python callables, as jaxlib attaches them to each run.
struct LoadedCallbacks {
  static inline ffi::TypeId id = {7357244197867843242};

  PyObject** callables;
  uint32_t count;
};

PyObject* values_trampoline;
PyObject* buffers_trampoline;

// As (element type, shape, memory), or null with an exception set.
PyObject* describe(const ffi::AnyBuffer& buffer) {
  const auto dims = buffer.dimensions();
  Object shape(PyTuple_New(static_cast<Py_ssize_t>(dims.size())));
  if (shape == nullptr) return nullptr;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    PyObject* extent = PyLong_FromLongLong(dims[axis]);
    if (extent == nullptr) return nullptr;
    PyTuple_SetItem(shape.get(), static_cast<Py_ssize_t>(axis), extent);
  }
  char nothing = 0;  // an empty array may have no address, and a memoryview needs one
  char* data =
      buffer.untyped_data() != nullptr ? static_cast<char*>(buffer.untyped_data()) : &nothing;
  const auto bytes = static_cast<Py_ssize_t>(buffer.size_bytes());
  return Py_BuildValue("iNN", static_cast<int>(buffer.element_type()), shape.release(),
                       PyMemoryView_FromMemory(data, bytes, PyBUF_WRITE));
}

template <typename GetBuffer>
Object describe_all(size_t count, GetBuffer get) {
  Object all(PyTuple_New(static_cast<Py_ssize_t>(count)));
  for (size_t i = 0; all != nullptr && i < count; ++i) {
    PyObject* description = describe(get(i));
    if (description == nullptr) return nullptr;
    PyTuple_SetItem(all.get(), static_cast<Py_ssize_t>(i), description);
  }
  return all;
}

ffi::Error out_of_memory() {
  PyErr_Clear();
  return {ffi::ErrorCode::kResourceExhausted, "out of memory while calling a Python callback"};
}

// The trampoline returns None or, as bytes, what went wrong. It raises only to stop the program.
template <PyObject*& kTrampoline>
ffi::Error call_python(LoadedCallbacks* callbacks, uint64_t index, ffi::RemainingArgs operands,
                       ffi::RemainingRets results) {
  if (index >= callbacks->count) {
    return ffi::Error::InvalidArgument("the executable has no such Python callback");
  }
  const InterpreterLock lock;
  const Object inputs =
      describe_all(operands.size(), [&](size_t i) { return *operands.get<ffi::AnyBuffer>(i); });
  if (inputs == nullptr) return out_of_memory();
  const Object outputs =
      describe_all(results.size(), [&](size_t i) { return **results.get<ffi::AnyBuffer>(i); });
  if (outputs == nullptr) return out_of_memory();

  const Object failure(enter_python(PyObject_CallFunctionObjArgs, kTrampoline,
                                    callbacks->callables[index], inputs.get(), outputs.get(),
                                    nullptr));
  if (failure == nullptr) {
    raise_after_the_run();
    return {ffi::ErrorCode::kCancelled, "a Python callback was interrupted"};
  }
  if (failure.get() == Py_None) return ffi::Error::Success();
  return ffi::Error::Internal(PyBytes_AsString(failure.get()));
}

auto callback_binding() {
  return ffi::Ffi::Bind()
      .Ctx<ffi::UserData<LoadedCallbacks>>()
      .Attr<uint64_t>("index")
      .RemainingArgs()
      .RemainingRets();
}

// JAX passes a value to this only to keep it from being optimised away.
ffi::Error keep_alive(ffi::AnyBuffer /*value*/) { return ffi::Error::Success(); }

XLA_FFI_DEFINE_HANDLER(kWithValues, call_python<values_trampoline>, callback_binding());
XLA_FFI_DEFINE_HANDLER(kWithBuffers, call_python<buffers_trampoline>, callback_binding());
XLA_FFI_DEFINE_HANDLER(kKeepAlive, keep_alive, ffi::Ffi::Bind().Arg<ffi::AnyBuffer>());

}  // namespace

XLA_FFI_Error* register_callback_handlers(const XLA_FFI_Api* api, PyObject* call_with_values,
                                          PyObject* call_with_buffers) {
  values_trampoline = Py_NewRef(call_with_values);
  buffers_trampoline = Py_NewRef(call_with_buffers);
  const std::pair<std::string_view, XLA_FFI_Handler*> handlers[] = {
      {"xla_ffi_python_cpu_callback", kWithValues},
      {"xla_ffi_partitioned_python_cpu_callback", kWithValues},
      {"xla_buffer_python_cpu_callback", kWithBuffers},
      {"dce_sink", kKeepAlive}};
  for (const auto& [name, handler] : handlers) {
    XLA_FFI_Error* error = ffi::Ffi::RegisterStaticHandler(api, name, "Host", handler,
                                                           runtime::ffi::kTakesUnpackedElements);
    if (error != nullptr) return error;
  }
  return nullptr;
}

}  // namespace pronghorn::bridge
