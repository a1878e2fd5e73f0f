// pronghorn._bridge: joins the plugin, which knows nothing of Python, to the interpreter.

#include <Python.h>

#include <string>

#include "bridge/callbacks.h"
#include "bridge/interpreter.h"
#include "plugin/abi/arguments.h"
#include "plugin/abi/tables.h"

namespace pronghorn::bridge {
namespace {

namespace abi = plugin::abi;

const abi::PythonExtension* extension;
const XLA_FFI_Api* ffi_api;

// These two return None, or raise the error and destroy it.
PyObject* to_python(abi::ErrorHandle* error) {
  if (error == nullptr) Py_RETURN_NONE;
  abi::Text message;
  error->methods->message(error, &message.data, &message.size);
  PyErr_SetString(PyExc_RuntimeError, std::string(message.view()).c_str());
  error->methods->destroy(error);
  return nullptr;
}

PyObject* to_python(XLA_FFI_Error* error) {
  if (error == nullptr) Py_RETURN_NONE;
  XLA_FFI_Error_GetMessage_Args get = {XLA_FFI_Error_GetMessage_Args_STRUCT_SIZE, nullptr, error};
  ffi_api->XLA_FFI_Error_GetMessage(&get);
  PyErr_SetString(PyExc_RuntimeError, get.message);
  XLA_FFI_Error_Destroy_Args destroy = {XLA_FFI_Error_Destroy_Args_STRUCT_SIZE, nullptr, error};
  ffi_api->XLA_FFI_Error_Destroy(&destroy);
  return nullptr;
}

// For PyArg_ParseTuple's "O&": the pointer in a capsule of any name, or null for None.
int capsule_pointer(PyObject* capsule, void* pointer) {
  void*& result = *static_cast<void**>(pointer);
  result = capsule == Py_None ? nullptr : PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule));
  return PyErr_Occurred() == nullptr ? 1 : 0;
}

bool require_connected() {
  if (ffi_api == nullptr) PyErr_SetString(PyExc_RuntimeError, "the plugin is not connected");
  return ffi_api != nullptr;
}

PyObject* connect(PyObject* /*module*/, PyObject* args) {
  const abi::Api* api = nullptr;
  abi::WatchForInterrupts watch = {.is_interrupted = is_interrupted};
  PyObject* call_with_values = nullptr;
  PyObject* call_with_buffers = nullptr;
  if (PyArg_ParseTuple(args, "O&kOO", capsule_pointer, &api, &watch.thread, &call_with_values,
                       &call_with_buffers) == 0) {
    return nullptr;
  }
  extension = api == nullptr ? nullptr : abi::find_extension<abi::PythonExtension>(*api);
  if (extension == nullptr) return PyErr_Format(PyExc_ValueError, "the plugin is not Pronghorn");
  abi::Args<void, const XLA_FFI_Api*> query = {};
  abi::ErrorHandle* error = abi::call(*extension, abi::Slot::Python_FfiApi, query);
  if (error == nullptr) error = abi::call(*extension, abi::Slot::Python_WatchForInterrupts, watch);
  if (error != nullptr) return to_python(error);
  ffi_api = query.result;
  return to_python(register_callback_handlers(ffi_api, call_with_values, call_with_buffers));
}

PyObject* register_handler(PyObject* /*module*/, PyObject* args) {
  XLA_FFI_Handler_Register_Args handler = {.struct_size = XLA_FFI_Handler_Register_Args_STRUCT_SIZE,
                                           .platform = {"Host", 4}};
  XLA_FFI_Handler_Bundle& stages = handler.bundle;
  if (!require_connected() ||
      PyArg_ParseTuple(args, "s#O&O&O&O&I", &handler.name.ptr, &handler.name.len, capsule_pointer,
                       &stages.instantiate, capsule_pointer, &stages.prepare, capsule_pointer,
                       &stages.initialize, capsule_pointer, &stages.execute,
                       &handler.traits) == 0) {
    return nullptr;
  }
  return to_python(ffi_api->XLA_FFI_Handler_Register(&handler));
}

PyObject* register_untyped_target(PyObject* /*module*/, PyObject* args) {
  abi::RegisterUntypedTarget target = {};
  if (!require_connected() || PyArg_ParseTuple(args, "s#O&", &target.name.data, &target.name.size,
                                               capsule_pointer, &target.function) == 0) {
    return nullptr;
  }
  return to_python(abi::call(*extension, abi::Slot::Python_RegisterUntypedTarget, target));
}

PyObject* register_type(PyObject* /*module*/, PyObject* args) {
  XLA_FFI_Type_Register_Args type = {XLA_FFI_Type_Register_Args_STRUCT_SIZE};
  if (!require_connected() ||
      PyArg_ParseTuple(args, "s#O&O&", &type.name.ptr, &type.name.len, capsule_pointer,
                       &type.type_id, capsule_pointer, &type.type_info) == 0) {
    return nullptr;
  }
  return to_python(ffi_api->XLA_FFI_Type_Register(&type));
}

PyMethodDef methods[] = {{"connect", connect, METH_VARARGS},
                         {"register_handler", register_handler, METH_VARARGS},
                         {"register_untyped_target", register_untyped_target, METH_VARARGS},
                         {"register_type", register_type, METH_VARARGS},
                         {}};

PyModuleDef definition = {
    .m_base = PyModuleDef_HEAD_INIT, .m_name = "pronghorn._bridge", .m_methods = methods};

}  // namespace
}  // namespace pronghorn::bridge

PyMODINIT_FUNC PyInit__bridge() { return PyModuleDef_Init(&pronghorn::bridge::definition); }
