#include "bridge/interpreter.h"

namespace pronghorn::bridge {
namespace {

int raise_pending(void* pending) {
  const Object exception(static_cast<PyObject*>(pending));
  PyErr_SetObject(reinterpret_cast<PyObject*>(Py_TYPE(exception.get())), exception.get());
  return -1;
}

}  // namespace

void raise_after_the_run() {
  PyObject* type = nullptr;
  PyObject* exception = nullptr;
  PyObject* traceback = nullptr;
  PyErr_Fetch(&type, &exception, &traceback);
  PyErr_NormalizeException(&type, &exception, &traceback);
  if (traceback != nullptr) PyException_SetTraceback(exception, traceback);
  Py_XDECREF(type);
  Py_XDECREF(traceback);
  // If Python's queue is full, the user still gets CANCELLED from the results.
  if (Py_AddPendingCall(raise_pending, exception) != 0) Py_DECREF(exception);
}

bool is_interrupted() {
  const InterpreterLock lock;
  if (enter_python(PyErr_CheckSignals) == 0) return false;
  raise_after_the_run();
  return true;
}

}  // namespace pronghorn::bridge
