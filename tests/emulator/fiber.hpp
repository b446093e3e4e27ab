#pragma once

#include <sanitizer/common_interface_defs.h>

#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <functional>
#include <utility>

// Null unless AddressSanitizer is linked in.
#pragma weak __sanitizer_start_switch_fiber
#pragma weak __sanitizer_finish_switch_fiber

namespace pixrush::emulator {

// Calls `body` again and again on a stack of its own, and pauses after each call. It never ends.
class Fiber {
 public:
  explicit Fiber(const std::function<void()>& body) {
    namespace context = boost::context;
    constexpr std::size_t kStackBytes = 128 << 10;
    context::protected_fixedsize_stack allocator(kStackBytes);
    const context::stack_context stack = allocator.allocate();
    own_ = {static_cast<char*>(stack.sp) - stack.size, stack.size};
    other_side_ =
        context::fiber(std::allocator_arg, context::preallocated(stack.sp, stack.size, stack),
                       allocator, [this, &body](context::fiber&& caller) -> context::fiber {
                         other_side_ = std::move(caller);
                         arrive(nullptr, caller_);
                         while (true) {
                           body();
                           pause();
                         }
                       });
  }
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  ~Fiber() = default;

  void resume() { switch_to(own_); }
  void pause() { switch_to(caller_); }

 private:
  struct Stack {
    const void* bottom = nullptr;
    std::size_t size = 0;
  };

  // AddressSanitizer must be told of every change of stack.
  static void arrive(void* token, Stack& from) {
    if (__sanitizer_finish_switch_fiber != nullptr) {
      __sanitizer_finish_switch_fiber(token, &from.bottom, &from.size);
    }
  }

  void switch_to(Stack& other) {
    void* token = nullptr;
    if (__sanitizer_start_switch_fiber != nullptr) {
      __sanitizer_start_switch_fiber(&token, other.bottom, other.size);
    }
    other_side_ = std::move(other_side_).resume();
    arrive(token, other);
  }

  boost::context::fiber other_side_;  // Whichever of the fiber and its caller is not running.
  Stack own_;
  Stack caller_;
};

}  // namespace pixrush::emulator
