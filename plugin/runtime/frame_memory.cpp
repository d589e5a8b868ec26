#include "plugin/runtime/frame_memory.hpp"

#include "kernels/runtime/fields.hpp"

namespace cudaimage::plugin {
namespace {

constexpr const char* kMemoryType = "CudaImageFrame";

// Pinned memory cannot be swapped, so an application that collects frames gets ordinary memory after these.
constexpr int kMostPinnedCopies = 16;

class HostCopy {
 public:
  HostCopy(const DeviceFrame& frame, Lane& lane)
      : device_(frame.device),
        producer_(frame.producer),
        bytes_(device_->take(producer_->host_copies < kMostPinnedCopies ? Memory::Pinned : Memory::Pageable,
                             frame.host_layout.size)) {
    // What was in that memory before must not reach a file.
    clear_padding(frame.host_layout, data());
    Stream& stream = lane.stream();
    frame.open_for(stream);
    stream.hold(bytes_);
    stream.copy(frame.host_layout.view(data()), frame.view());
    fill_spare_chroma_rows(frame.host_layout, data(), frame.view(), stream);
    ++producer_->downloads;
    ++producer_->host_copies;
  }
  HostCopy(const HostCopy&) = delete;
  HostCopy& operator=(const HostCopy&) = delete;
  ~HostCopy() { --producer_->host_copies; }

  uint8_t* data() const { return bytes_->data(); }

 private:
  DevicePtr device_;
  std::shared_ptr<Stats> producer_;
  Block bytes_;
};

struct Contents {
  explicit Contents(DeviceFrame own) : frame(std::move(own)) {}

  const DeviceFrame frame;
  std::mutex mutex;
  std::unique_ptr<HostCopy> host_copy;
  std::atomic<bool> host_copy_written = false;
  std::atomic<bool> had_reader = false;
};

// On a lane of its own: the frame's may be another branch's by now.
std::unique_ptr<HostCopy> download(const DeviceFrame& frame) {
  const Context::Scope scope(frame.device->context());
  Lane lane(frame.device);
  auto copy = std::make_unique<HostCopy>(frame, lane);
  lane.wait(Waiting::Thrifty);
  return copy;
}

// Parts made by gst_memory_share point to the same contents.
struct FrameMemory : GstMemory {
  std::shared_ptr<Contents> contents;
};

gpointer map_memory(GstMemory* memory, gsize, GstMapFlags flags) {
  Contents& contents = *static_cast<FrameMemory*>(memory)->contents;
  if (!contents.frame.device->on_gpu()) return contents.frame.pixels->data();
  try {
    const std::lock_guard lock(contents.mutex);
    if (!contents.host_copy) contents.host_copy = download(contents.frame);
    if (flags & GST_MAP_WRITE) contents.host_copy_written = true;
    return contents.host_copy->data();
  } catch (const std::exception& error) {
    GST_ERROR("cannot download a cudaimage frame: %s", error.what());
    return nullptr;
  }
}

GstMemory* share_memory(GstMemory* memory, gssize offset, gssize size) {
  auto* part = new FrameMemory{{}, static_cast<FrameMemory*>(memory)->contents};
  gst_memory_init(
      part, static_cast<GstMemoryFlags>(GST_MINI_OBJECT_FLAGS(memory) | GST_MINI_OBJECT_FLAG_LOCK_READONLY),
      memory->allocator, memory->parent ? memory->parent : memory, memory->maxsize, memory->align,
      memory->offset + offset, size < 0 ? memory->size - offset : size);
  return part;
}

GstAllocator* new_allocator() {
  const GType type = g_type_register_static_simple(
      GST_TYPE_ALLOCATOR, "GstCudaImageAllocator", sizeof(GstAllocatorClass),
      [](gpointer type_class, gpointer) {
        GST_ALLOCATOR_CLASS(type_class)->free = [](GstAllocator*, GstMemory* memory) {
          delete static_cast<FrameMemory*>(memory);
        };
      },
      sizeof(GstAllocator), nullptr, GTypeFlags{});
  auto* allocator = GST_ALLOCATOR(gst_object_ref_sink(g_object_new(type, nullptr)));
  allocator->mem_type = kMemoryType;
  allocator->mem_map = map_memory;
  allocator->mem_unmap = [](GstMemory*) {};
  allocator->mem_share = share_memory;
  // With CUSTOM_ALLOC, the default copy goes to system memory.
  GST_OBJECT_FLAG_SET(allocator, unsigned{GST_ALLOCATOR_FLAG_CUSTOM_ALLOC} | GST_OBJECT_FLAG_MAY_BE_LEAKED);
  return allocator;
}

GstAllocator* frame_allocator() {
  static GstAllocator* const allocator = new_allocator();
  return allocator;
}

}  // namespace

BufferPtr buffer_around(DeviceFrame frame) {
  const size_t size = frame.host_layout.size;
  auto* memory = new FrameMemory{{}, std::make_shared<Contents>(std::move(frame))};
  gst_memory_init(memory, GstMemoryFlags{}, frame_allocator(), nullptr, size, 0, 0, size);
  BufferPtr buffer(gst_buffer_new());
  gst_buffer_append_memory(buffer.get(), memory);
  return buffer;
}

BufferPtr start_download(const DeviceFrame& frame, Lane& lane) {
  auto* copy = new HostCopy(frame, lane);
  const size_t size = frame.host_layout.size;
  return BufferPtr(gst_buffer_new_wrapped_full(GstMemoryFlags{}, copy->data(), size, 0, size, copy,
                                               [](gpointer owned) { delete static_cast<HostCopy*>(owned); }));
}

const DeviceFrame* device_frame_in(GstBuffer* buffer, const DevicePtr& device,
                                   const ImageLayout& host_layout) {
  if (gst_buffer_n_memory(buffer) != 1) return nullptr;
  GstMemory* memory = gst_buffer_peek_memory(buffer, 0);
  if (memory->allocator != frame_allocator() || memory->size != memory->maxsize) return nullptr;
  const Contents& contents = *static_cast<FrameMemory*>(memory)->contents;
  const bool usable = !contents.host_copy_written && contents.frame.device == device &&
                      contents.frame.host_layout == host_layout;
  return usable ? &contents.frame : nullptr;
}

void note_reader(GstBuffer* buffer) {
  static_cast<FrameMemory*>(gst_buffer_peek_memory(buffer, 0))->contents->had_reader = true;
}

Block overwritable_pixels(GstBuffer* buffer, const DevicePtr& device, const ImageLayout& host_layout) {
  if (!gst_buffer_is_writable(buffer) || !device_frame_in(buffer, device, host_layout)) return nullptr;
  const auto* memory = static_cast<FrameMemory*>(gst_buffer_peek_memory(buffer, 0));
  const bool is_alone = GST_MINI_OBJECT_REFCOUNT_VALUE(memory) == 1 && !GST_MEMORY_IS_READONLY(memory);
  return is_alone && !memory->contents->had_reader ? memory->contents->frame.pixels : nullptr;
}

}  // namespace cudaimage::plugin
