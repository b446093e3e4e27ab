// Ending on a signal without leaving half of anything behind.
#pragma once

#include <functional>

namespace pixrush::cli {

// Runs work(). Meanwhile Ctrl-C and its like, however often they come, only ask it to stop. Once it
// has, the process ends by that signal.
void defer_signals(const std::function<void()>& work);

// For any thread.
bool stop_requested();

}  // namespace pixrush::cli
