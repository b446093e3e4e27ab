#pragma once

#include <dlfcn.h>

#include "core/fail.hpp"

namespace pixrush::bench {

// A function of a library that is opened at run time, and stays open. Throws `unsupported` if
// either is absent.
template <class Function>
Function* find_function(const char* library, const char* name) {
  void* handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
  void* function = handle != nullptr ? dlsym(handle, name) : nullptr;
  if (function == nullptr) {
    fail(ErrorKind::unsupported, "cannot load ", name, " from ", library);
  }
  return reinterpret_cast<Function*>(function);
}

}  // namespace pixrush::bench
