#pragma once

#include <Python.h>
#include <xla/ffi/api/c_api.h>

namespace pronghorn::bridge {

// Registers the handlers that JAX's callbacks lower to. jaxlib's own work only inside XLA. The two
// functions are those of pronghorn.backend.callbacks, and are kept for good.
XLA_FFI_Error* register_callback_handlers(const XLA_FFI_Api* api, PyObject* call_with_values,
                                          PyObject* call_with_buffers);

}  // namespace pronghorn::bridge
