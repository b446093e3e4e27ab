// Declares the functions that only a build with CUDA, or the emulator, implements.
#pragma once

namespace pixrush::gpu {

// Throws `device`. Only a build without CUDA defines this function.
[[noreturn]] void fail_without_cuda();

}  // namespace pixrush::gpu

// Wraps the declaration of a kernel's launcher or of a driver function. A build without CUDA
// compiles these headers once more with PIXRUSH_DEFINE_STUBS, which gives each function a body.
// That build finds no GPU, so a context calls none of them.
#ifdef PIXRUSH_DEFINE_STUBS
#define PIXRUSH_NEEDS_CUDA(...) \
  __VA_ARGS__ { ::pixrush::gpu::fail_without_cuda(); }
#else
#define PIXRUSH_NEEDS_CUDA(...) __VA_ARGS__
#endif
