#include "core/process.hpp"

#include <pthread.h>

namespace pixrush {

pid_t current_process_id() {
  static pid_t id = getpid();
  // A child has one thread when the handler runs.
  static const bool follows_forks = pthread_atfork(nullptr, nullptr, [] { id = getpid(); }) == 0;
  return follows_forks ? id : getpid();
}

}  // namespace pixrush
