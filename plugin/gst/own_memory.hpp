// GstMemory whose bytes lie wherever we keep them.
#pragma once

#include "plugin/gst/references.hpp"

namespace cudaimage::plugin {

// Parts made by gst_memory_share have the same contents.
class MemoryContents {
 public:
  virtual ~MemoryContents() = default;

  // Any thread may call it. An exception makes the map fail.
  virtual uint8_t* map(GstMapFlags flags) = 0;
};

BufferPtr buffer_around(std::shared_ptr<MemoryContents> contents, size_t size);

// Null for any other memory.
MemoryContents* contents_of(GstMemory* memory);

}  // namespace cudaimage::plugin
