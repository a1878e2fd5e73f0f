#pragma once

#include <Python.h>
#include <cxxabi.h>
#include <unistd.h>

#include <memory>

// Using Python from the middle of a compiled program.
namespace pronghorn::bridge {

struct Release {
  void operator()(PyObject* object) const { Py_DECREF(object); }
};
using Object = std::unique_ptr<PyObject, Release>;

// Python ends a daemon thread that wants its lock during shutdown by unwinding the stack, which
// generated code does not survive. Such a thread sleeps here instead, as in Python 3.14.
template <typename Function, typename... Args>
auto enter_python(Function function, Args... args) {
  try {
    return function(args...);
  } catch (const ::abi::__forced_unwind&) {
    while (true) pause();
  }
}

class InterpreterLock {
 public:
  InterpreterLock() : state_(enter_python(PyGILState_Ensure)) {}
  InterpreterLock(const InterpreterLock&) = delete;
  InterpreterLock& operator=(const InterpreterLock&) = delete;
  ~InterpreterLock() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_;
};

// Clears the main thread's current exception and raises it again as soon as Python code runs, which
// is when the cancelled program's call returns. Through jaxlib it would become a JaxRuntimeError.
void raise_after_the_run();

// Runs Python's signal handlers. If one raises, says so, and raises its exception after the run.
bool is_interrupted();

}  // namespace pronghorn::bridge
