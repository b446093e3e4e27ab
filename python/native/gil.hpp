// Working without the interpreter's lock.
#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

#include <memory>
#include <utility>

#include "python/native/turnstile.hpp"

namespace pixrush::python {

namespace nb = nanobind;

// Releases the lock for a scope.
class Unlocked {
 public:
  Unlocked() { turnstile.leave(); }
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked() {
    turnstile.enter();
    lock();
  }

  // For a Poll: lets Python's signal handlers run, and throws what they raise.
  void handle_signals() {
    if (gettid() != getpid()) {
      return;  // They run on the main thread alone.
    }
    lock();
    const std::exception_ptr raised =
        PyErr_CheckSignals() == 0 ? nullptr : std::make_exception_ptr(nb::python_error());
    state_ = PyEval_SaveThread();
    if (raised) {
      std::rethrow_exception(raised);
    }
  }

 private:
  // If the interpreter is exiting, this never returns: see exit_guard.cpp.
  void lock() noexcept { PyEval_RestoreThread(state_); }

  static inline Turnstile turnstile;  // One, as the lock is.
  PyThreadState* state_ = PyEval_SaveThread();
};

// Returns work(options), during which Ctrl-C raises as it does in Python's own code.
template <class Options, class Work>
auto interruptibly(Options options, const Work& work) {
  Unlocked unlocked;
  options.poll = [&unlocked] { unlocked.handle_signals(); };
  return work(options);
}

// Keeps someone else's memory alive. It may be dropped on any thread, with or without the lock.
using Keeper = std::shared_ptr<void>;

// release(what) runs under the lock, unless the interpreter is gone by then.
template <class T, class Release>
Keeper keep(T* what, Release release) {
  return Keeper(what, [release](T* kept) {
    if (nb::is_alive()) {
      if (const nb::gil_scoped_acquire locked; locked) {
        const nb::error_scope pending;  // A release may run Python code while an error propagates.
        release(kept);
      }
    }
  });
}

inline Keeper keep(nb::object object) {
  return keep(object.release().ptr(), [](PyObject* kept) { Py_DECREF(kept); });
}

}  // namespace pixrush::python
