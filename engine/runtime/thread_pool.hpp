#pragma once

#include <functional>

namespace cudaimage {

// Starts `task` at once, on an idle thread of the process or else on a new one, so it may block. It must not
// throw. A thread ends when it has been idle for a second.
void run_async(std::function<void()> task);

}  // namespace cudaimage
