// Lets a command stop on a signal without leaving partial files behind.
#pragma once

#include <functional>

namespace pixrush::cli {

// Runs work(). Meanwhile SIGINT, SIGTERM, SIGHUP and SIGPIPE only request a stop, however often
// they arrive. When work() returns, the signal is raised again and ends the process.
void defer_signals(const std::function<void()>& work);

// Whether a deferred signal has arrived. Any thread may call this.
bool stop_requested();

}  // namespace pixrush::cli
