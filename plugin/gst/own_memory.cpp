#include "plugin/gst/own_memory.hpp"

namespace cudaimage::plugin {
namespace {

struct OwnMemory : GstMemory {
  std::shared_ptr<MemoryContents> contents;
};

gpointer map_memory(GstMemory* memory, gsize, GstMapFlags flags) {
  try {
    return static_cast<OwnMemory*>(memory)->contents->map(flags);
  } catch (const std::exception& error) {
    GST_ERROR("cannot map cudaimage memory: %s", error.what());
    return nullptr;
  }
}

GstMemory* share_memory(GstMemory* memory, gssize offset, gssize size) {
  auto* part = new OwnMemory{{}, static_cast<OwnMemory*>(memory)->contents};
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
          delete static_cast<OwnMemory*>(memory);
        };
      },
      sizeof(GstAllocator), nullptr, GTypeFlags{});
  auto* allocator = GST_ALLOCATOR(gst_object_ref_sink(g_object_new(type, nullptr)));
  allocator->mem_type = "CudaImageFrame";
  allocator->mem_map = map_memory;
  allocator->mem_unmap = [](GstMemory*) {};
  allocator->mem_share = share_memory;
  // With CUSTOM_ALLOC, the default copy goes to system memory.
  GST_OBJECT_FLAG_SET(allocator, unsigned{GST_ALLOCATOR_FLAG_CUSTOM_ALLOC} | GST_OBJECT_FLAG_MAY_BE_LEAKED);
  return allocator;
}

GstAllocator* own_allocator() {
  static GstAllocator* const allocator = new_allocator();
  return allocator;
}

}  // namespace

BufferPtr buffer_around(std::shared_ptr<MemoryContents> contents, size_t size) {
  auto* memory = new OwnMemory{{}, std::move(contents)};
  gst_memory_init(memory, GstMemoryFlags{}, own_allocator(), nullptr, size, 0, 0, size);
  BufferPtr buffer(gst_buffer_new());
  gst_buffer_append_memory(buffer.get(), memory);
  return buffer;
}

MemoryContents* contents_of(GstMemory* memory) {
  return memory->allocator == own_allocator() ? static_cast<OwnMemory*>(memory)->contents.get() : nullptr;
}

}  // namespace cudaimage::plugin
