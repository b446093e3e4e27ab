#pragma once

#include <dlfcn.h>

#include "core/fail.hpp"

namespace pixrush {

// Libraries that are opened at run time stay open. All of these throw `unsupported` for what is
// absent.

// In a namespace of its own, for a library that has the same names as one that is linked.
inline void* open_apart(const char* path) {
  void* library = dlmopen(LM_ID_NEWLM, path, RTLD_NOW);
  if (library == nullptr) {
    fail(ErrorKind::unsupported, "cannot load ", dlerror());  // NOLINT(concurrency-mt-unsafe)
  }
  return library;
}

template <class Function>
Function* find_function(void* library, const char* name) {
  void* function = dlsym(library, name);
  if (function == nullptr) {
    fail(ErrorKind::unsupported, "the library has no ", name);
  }
  return reinterpret_cast<Function*>(function);
}

template <class Function>
Function* find_function(const char* library, const char* name) {
  void* handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) {
    fail(ErrorKind::unsupported, "cannot load ", library);
  }
  return find_function<Function>(handle, name);
}

}  // namespace pixrush
