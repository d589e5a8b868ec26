// Scoped ownership of GStreamer's objects, strings and maps.
#pragma once

#include <gst/gst.h>

#include <memory>
#include <span>
#include <stdexcept>
#include <string>

namespace cudaimage::plugin {

struct UnrefMiniObject {
  void operator()(void* object) const { gst_mini_object_unref(GST_MINI_OBJECT_CAST(object)); }
};
struct UnrefObject {
  void operator()(void* object) const { gst_object_unref(object); }
};

template <class T>
using MiniPtr = std::unique_ptr<T, UnrefMiniObject>;
template <class T>
using ObjectPtr = std::unique_ptr<T, UnrefObject>;

using BufferPtr = MiniPtr<GstBuffer>;
using CapsPtr = MiniPtr<GstCaps>;
using EventPtr = MiniPtr<GstEvent>;
using QueryPtr = MiniPtr<GstQuery>;

inline BufferPtr share(GstBuffer* buffer) { return BufferPtr(gst_buffer_ref(buffer)); }
inline CapsPtr share(GstCaps* caps) { return CapsPtr(gst_caps_ref(caps)); }

inline std::string take_string(gchar* text) {
  const std::unique_ptr<gchar, void (*)(gpointer)> owner(text, g_free);
  return text ? text : "";
}

inline std::string to_string(const GstCaps* caps) { return take_string(gst_caps_to_string(caps)); }

class BufferMap {
 public:
  // Maps `count` memories from `first` on as one block; all of them by default.
  BufferMap(GstBuffer* buffer, int flags, guint first = 0, gint count = -1) : buffer_(share(buffer)) {
    if (!gst_buffer_map_range(buffer, first, count, &info_, static_cast<GstMapFlags>(flags))) {
      throw std::runtime_error("gst_buffer_map failed");
    }
  }
  BufferMap(const BufferMap&) = delete;
  BufferMap& operator=(const BufferMap&) = delete;
  ~BufferMap() { gst_buffer_unmap(buffer_.get(), &info_); }

  std::span<uint8_t> bytes() const { return {info_.data, info_.size}; }

 private:
  BufferPtr buffer_;
  GstMapInfo info_{};
};

class MemoryMap {
 public:
  MemoryMap(GstMemory* memory, int flags) {
    if (!gst_memory_map(memory, &info_, static_cast<GstMapFlags>(flags))) {
      throw std::runtime_error("gst_memory_map failed");
    }
  }
  MemoryMap(const MemoryMap&) = delete;
  MemoryMap& operator=(const MemoryMap&) = delete;
  ~MemoryMap() { gst_memory_unmap(info_.memory, &info_); }

  std::span<uint8_t> bytes() const { return {info_.data, info_.size}; }

 private:
  GstMapInfo info_{};
};

}  // namespace cudaimage::plugin
