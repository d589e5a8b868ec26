#pragma once

#include "plugin/gst/references.hpp"

namespace cudaimage::plugin {

// The memory that downstream asks for in its answer to an allocation query, such as unixfdsink's, which it
// can send to another process. Without such a wish, frames stay in the memory that they were written in.
class OfferedMemory {
 public:
  OfferedMemory() = default;
  // Also takes downstream's pools out of the query, so that a base class does not start them.
  explicit OfferedMemory(GstQuery* allocation);

  // `frame`, or a copy in the offered memory.
  BufferPtr adopt(BufferPtr frame);

 private:
  struct StopPool {
    void operator()(GstBufferPool* pool) const;
  };

  void start_pool(gsize size);

  ObjectPtr<GstAllocator> allocator_;
  GstAllocationParams parameters_{};
  std::unique_ptr<GstBufferPool, StopPool> pool_;
  gsize pooled_size_ = 0;
};

}  // namespace cudaimage::plugin
