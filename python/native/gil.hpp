// Releasing the GIL, and keeping Python's objects alive without it.
#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <memory>
#include <thread>
#include <utility>

namespace pixrush::python {

namespace nb = nanobind;

// Speeds up the passing of the GIL among threads that return from calls at the same time.
//
// A thread that finds the GIL taken sleeps, and the GIL is idle while that thread wakes. So a
// thread first spins here if another has only just taken the GIL. With 16 threads that each decode
// one image a call, this gives 25,000 calls a second instead of 17,000, at the same CPU time a
// call. It affects only timing: the GIL is still acquired in the usual way.
class GilHandoff {
 public:
  void before_acquire() {
    // A thread that holds the GIL for longer is doing other work, so sleeping is cheaper.
    constexpr std::chrono::microseconds kMaxHold{50};
    constexpr std::chrono::microseconds kMaxSpin{200};
    const Clock::time_point deadline = Clock::now() + kMaxSpin;
    for (Clock::time_point now = Clock::now(); now < deadline; now = Clock::now()) {
      Clock::time_point acquired = acquired_;
      if (now - acquired > kMaxHold && acquired_.compare_exchange_strong(acquired, now)) {
        return;
      }
      std::this_thread::yield();
    }
  }

  void after_release() { acquired_ = Clock::time_point(); }

 private:
  using Clock = std::chrono::steady_clock;

  std::atomic<Clock::time_point> acquired_{};
};

// Releases the GIL for a scope.
class GilRelease {
 public:
  GilRelease() { handoff.after_release(); }
  GilRelease(const GilRelease&) = delete;
  GilRelease& operator=(const GilRelease&) = delete;
  ~GilRelease() {
    handoff.before_acquire();
    acquire();
  }

  // Runs Python's signal handlers, and throws what they raise. A call's Poll does this.
  void handle_signals() {
    if (gettid() != getpid()) {
      return;  // Signal handlers run only on the main thread.
    }
    acquire();
    const std::exception_ptr raised =
        PyErr_CheckSignals() == 0 ? nullptr : std::make_exception_ptr(nb::python_error());
    state_ = PyEval_SaveThread();
    if (raised) {
      std::rethrow_exception(raised);
    }
  }

 private:
  // If the interpreter is exiting, this never returns: see exit_guard.cpp.
  void acquire() noexcept { PyEval_RestoreThread(state_); }

  static inline GilHandoff handoff;
  PyThreadState* state_ = PyEval_SaveThread();
};

// Returns work(options), which runs without the GIL. Ctrl-C raises as it does in Python code.
template <class Options, class Work>
auto interruptibly(Options options, const Work& work) {
  GilRelease released;
  options.poll = [&released] { released.handle_signals(); };
  return work(options);
}

// Keeps another library's memory alive. It may be destroyed on any thread, with or without the GIL.
using KeepAlive = std::shared_ptr<void>;

// release(resource) runs with the GIL held, unless the interpreter has exited by then.
template <class T, class Release>
KeepAlive keep(T* resource, Release release) {
  return KeepAlive(resource, [release](T* kept) {
    if (nb::is_alive()) {
      if (const nb::gil_scoped_acquire locked; locked) {
        const nb::error_scope pending;  // A release may run Python code while an error propagates.
        release(kept);
      }
    }
  });
}

inline KeepAlive keep(nb::object object) {
  return keep(object.release().ptr(), [](PyObject* kept) { Py_DECREF(kept); });
}

// Takes the new reference that a function of Python's C API returned, or throws that call's error.
template <class T = nb::object>
T steal_or_throw(PyObject* result) {
  if (result == nullptr) {
    throw nb::python_error();
  }
  return nb::steal<T>(result);
}

}  // namespace pixrush::python
