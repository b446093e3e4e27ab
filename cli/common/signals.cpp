#include "cli/common/signals.hpp"

#include <array>
#include <atomic>
#include <csignal>
#include <exception>
#include <iostream>
#include <tuple>

namespace pixrush::cli {
namespace {

constexpr std::array kStopSignals = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};

std::atomic<int> stop_signal = 0;

}  // namespace

void defer_signals(const std::function<void()>& work) {
  std::array<struct sigaction, kStopSignals.size()> before{};
  struct sigaction deferring{};
  deferring.sa_handler = [](int number) { stop_signal = number; };
  // Without SA_RESTART, output that is blocked on a slow reader would be lost.
  deferring.sa_flags = SA_RESTART;
  for (size_t i = 0; i < before.size(); ++i) {
    sigaction(kStopSignals.at(i), nullptr, &before.at(i));
    // An ignored signal stays ignored, as nohup requires.
    if (before.at(i).sa_handler != SIG_IGN) {
      sigaction(kStopSignals.at(i), &deferring, nullptr);
    }
  }
  // A write past the file size limit then fails like a write to a full disk.
  std::ignore = std::signal(SIGXFSZ, SIG_IGN);
  std::exception_ptr failure;
  try {
    work();
  } catch (...) {
    failure = std::current_exception();
  }
  for (size_t i = 0; i < before.size(); ++i) {
    sigaction(kStopSignals.at(i), &before.at(i), nullptr);
  }
  if (stop_signal != 0) {
    std::cout.flush();
    std::ignore = std::raise(stop_signal);
  }
  if (failure) {
    std::rethrow_exception(failure);
  }
}

bool stop_requested() { return stop_signal != 0; }

}  // namespace pixrush::cli
