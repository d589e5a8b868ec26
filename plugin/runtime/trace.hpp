#pragma once

#include <gst/gst.h>

#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
#else
inline void nvtxRangePushA(const char*) {}
inline void nvtxRangePop() {}
#endif

namespace cudaimage::plugin {

// An NVTX range named after an element, for Nsight Systems. It costs nothing without a profiler.
class TraceRange {
 public:
  explicit TraceRange(GstElement* element) {
    // NVTX sets itself up in its first call, which two threads must not make at once.
    [[maybe_unused]] static const bool ready = (nvtxRangePushA("cudaimage"), nvtxRangePop(), true);
    nvtxRangePushA(GST_OBJECT_NAME(element));
  }
  TraceRange(const TraceRange&) = delete;
  TraceRange& operator=(const TraceRange&) = delete;
  ~TraceRange() { nvtxRangePop(); }
};

}  // namespace cudaimage::plugin
