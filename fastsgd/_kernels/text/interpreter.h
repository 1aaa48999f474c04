// What the loops ask of the Python interpreter while they run without its lock.
#pragma once
#include <Python.h>

#include <chrono>
#include <cstdint>

namespace text {

// Unwinds a loop when a Python exception has been set.
struct PythonError {};

// `call` gives a new reference, or null with an exception set.
template <class Call> void with_gil(Call call) {
    if (!Py_IsInitialized()) return;  // A daemon thread that asked for the lock now would abort.
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject* result = call();
    bool failed = !result;
    Py_XDECREF(result);
    PyGILState_Release(state);
    if (failed) throw PythonError();
}

// Calls a Python function ten times a second, so that Ctrl-C can stop even one huge text.
class Interrupts {
  public:
    explicit Interrupts(PyObject* check) : check(check) {}

    void after(size_t steps) {
        if ((unchecked += steps) >= 1 << 18) poll();
    }

  private:
    using Clock = std::chrono::steady_clock;

    __attribute__((noinline)) void poll() {
        unchecked = 0;
        if (Clock::now() - last < std::chrono::milliseconds(100)) return;
        with_gil([&] { return PyObject_CallNoArgs(check); });
        last = Clock::now();
    }

    PyObject* check;
    size_t unchecked = 0;
    Clock::time_point last = Clock::now();
};

// A number that differs from its last value if the dict has been changed since. Needs the lock.
#if PY_VERSION_HEX < 0x030C0000
inline uint64_t dict_version(PyObject* dict) { return ((PyDictObject*)dict)->ma_version_tag; }
#else
inline uint64_t dict_version(PyObject* dict) {
    static uint64_t changes = 0;  // Of all watched dicts.
    static int watcher =
        PyDict_AddWatcher([](PyDict_WatchEvent event, PyObject*, PyObject*, PyObject*) {
            changes += event != PyDict_EVENT_DEALLOCATED;
            return 0;
        });
    if (watcher >= 0 && PyDict_Watch(watcher, dict) == 0) return changes;
    PyErr_Clear();
    return ++changes;
}
#endif

}  // namespace text
