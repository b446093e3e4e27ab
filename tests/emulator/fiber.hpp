#pragma once

#include <sanitizer/common_interface_defs.h>

#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <functional>
#include <utility>

// These functions are null unless AddressSanitizer is linked in.
#pragma weak __sanitizer_start_switch_fiber
#pragma weak __sanitizer_finish_switch_fiber

namespace pixrush::emulator {

// A fiber that calls `body` in an endless loop on a separate stack, and pauses after each call.
class Fiber {
 public:
  explicit Fiber(const std::function<void()>& body) {
    namespace context = boost::context;
    constexpr std::size_t kStackBytes = 128 << 10;
    context::protected_fixedsize_stack allocator(kStackBytes);
    const context::stack_context stack = allocator.allocate();
    stack_ = {static_cast<char*>(stack.sp) - stack.size, stack.size};
    suspended_ =
        context::fiber(std::allocator_arg, context::preallocated(stack.sp, stack.size, stack),
                       allocator, [this, &body](context::fiber&& caller) -> context::fiber {
                         suspended_ = std::move(caller);
                         finish_switch(nullptr, caller_stack_);
                         while (true) {
                           body();
                           pause();
                         }
                       });
  }
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  ~Fiber() = default;

  void resume() { switch_to(stack_); }
  void pause() { switch_to(caller_stack_); }

 private:
  struct Stack {
    const void* bottom = nullptr;
    std::size_t size = 0;
  };

  // AddressSanitizer must be told of every change of stack.
  static void finish_switch(void* token, Stack& from) {
    if (__sanitizer_finish_switch_fiber != nullptr) {
      __sanitizer_finish_switch_fiber(token, &from.bottom, &from.size);
    }
  }

  void switch_to(Stack& other) {
    void* token = nullptr;
    if (__sanitizer_start_switch_fiber != nullptr) {
      __sanitizer_start_switch_fiber(&token, other.bottom, other.size);
    }
    suspended_ = std::move(suspended_).resume();
    finish_switch(token, other);
  }

  // The suspended context, which is either the fiber's or its caller's.
  boost::context::fiber suspended_;
  Stack stack_;
  Stack caller_stack_;
};

}  // namespace pixrush::emulator
