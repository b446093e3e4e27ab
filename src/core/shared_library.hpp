#pragma once

#include <dlfcn.h>

#include "core/fail.hpp"

namespace pixrush {

// Libraries that are opened at run time stay open. These functions throw `unsupported` if the
// library or the symbol is absent.

// Opens a library in a new link-map namespace, so that its symbols do not clash with those of a
// linked library.
inline void* open_isolated(const char* path) {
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
