#include "plugin/runtime/frame_memory.hpp"

#include <cstring>

namespace cudaimage::plugin {
namespace {

constexpr const char* kMemoryType = "CudaImageFrame";

// Pinned memory cannot be swapped, so an application that collects frames gets ordinary memory after these.
constexpr size_t kMostPinnedCopies = 16;

struct Contents {
  std::shared_ptr<FrameStore> store;
  std::shared_ptr<DeviceFrame> frame;
  std::mutex mutex{};
  std::shared_ptr<Buffer> host_copy{};
  std::atomic<bool> host_copy_written = false;
};

// Parts made by gst_memory_share point to the same contents.
struct FrameMemory : GstMemory {
  std::shared_ptr<Contents> contents;
};

gpointer map_memory(GstMemory* memory, gsize, GstMapFlags flags) {
  Contents& contents = *static_cast<FrameMemory*>(memory)->contents;
  if (contents.store->device().backend() == Backend::Cpu) return contents.frame->data();
  try {
    const std::lock_guard lock(contents.mutex);
    if (!contents.host_copy) contents.host_copy = contents.store->download(*contents.frame);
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

FrameStore::FrameStore(const Device& device, const ImageLayout& host_layout, std::shared_ptr<Stats> producer)
    : device_(device),
      host_layout_(host_layout),
      producer_(std::move(producer)),
      frames_(host_layout.size,
              [this](size_t) {
                // On the CPU a map returns the frame itself.
                const ImageLayout& host = host_layout_;
                const bool on_gpu = device_.backend() == Backend::Cuda;
                return device_.make<DeviceFrame>(
                    device_.backend(),
                    on_gpu ? ImageLayout::aligned(host.format, host.width, host.height) : host);
              }),
      host_copies_(host_layout.size, [this](size_t in_use) {
        auto copy = device_.make<Buffer>(in_use < kMostPinnedCopies ? Memory::Pinned : Memory::Pageable,
                                         host_layout_.size);
        std::memset(copy->data(), 0, host_layout_.size);
        return copy;
      }) {}

std::shared_ptr<DeviceFrame> FrameStore::take_frame() {
  // With a second frame, this element can work while the next one still reads.
  return frames_.take_oldest([](DeviceFrame& frame) { return frame.still_read(); });
}

std::shared_ptr<Buffer> FrameStore::download(DeviceFrame& frame, Lane& lane) {
  std::shared_ptr<Buffer> copy = host_copies_.take();
  frame.begin_read(lane);
  lane.stream().copy(host_layout_.view(copy->data()), frame.view());
  lane.wait();
  ++producer_->downloads;
  return copy;
}

std::shared_ptr<Buffer> FrameStore::download(DeviceFrame& frame) {
  const std::lock_guard lock(map_mutex_);
  const Device::Scope scope(device_);
  if (!map_lane_) map_lane_ = device_.make<Lane>(device_, producer_);
  return download(frame, *map_lane_);
}

BufferPtr buffer_around(std::shared_ptr<FrameStore> store, std::shared_ptr<DeviceFrame> frame) {
  const size_t size = store->host_layout().size;
  auto contents = std::make_shared<Contents>();
  contents->store = std::move(store);
  contents->frame = std::move(frame);
  auto* memory = new FrameMemory{{}, std::move(contents)};
  gst_memory_init(memory, GstMemoryFlags{}, frame_allocator(), nullptr, size, 0, 0, size);
  BufferPtr buffer(gst_buffer_new());
  gst_buffer_append_memory(buffer.get(), memory);
  return buffer;
}

BufferPtr buffer_around(const std::shared_ptr<Buffer>& bytes, size_t size) {
  return BufferPtr(gst_buffer_new_wrapped_full(
      GstMemoryFlags{}, bytes->data(), size, 0, size, new std::shared_ptr(bytes),
      [](gpointer owner) { delete static_cast<std::shared_ptr<Buffer>*>(owner); }));
}

DeviceFrame* device_frame_in(GstBuffer* buffer, const Device& device, const ImageLayout& host_layout) {
  if (gst_buffer_n_memory(buffer) != 1) return nullptr;
  GstMemory* memory = gst_buffer_peek_memory(buffer, 0);
  if (memory->allocator != frame_allocator() || memory->size != memory->maxsize) return nullptr;
  const Contents& contents = *static_cast<FrameMemory*>(memory)->contents;
  const bool usable = !contents.host_copy_written && contents.store->device() == device &&
                      contents.store->host_layout() == host_layout;
  return usable ? contents.frame.get() : nullptr;
}

}  // namespace cudaimage::plugin
