#pragma once

namespace cudaimage {

// Whether this build holds code that the current context's GPU can run.
bool has_code_for_current_device();

}  // namespace cudaimage
