#include "plugin/gst/offered_memory.hpp"

#include "plugin/gst/memory_caps.hpp"

namespace cudaimage::plugin {
namespace {

constexpr gsize kOwnAlignmentMask = 255;

// One with CUSTOM_ALLOC, such as OpenGL's, makes nothing from a size alone.
bool is_special(GstAllocator* allocator) {
  return allocator && !GST_OBJECT_FLAG_IS_SET(allocator, GST_ALLOCATOR_FLAG_CUSTOM_ALLOC) &&
         g_strcmp0(allocator->mem_type, GST_ALLOCATOR_SYSMEM) != 0;
}

}  // namespace

OfferedMemory::OfferedMemory(GstQuery* allocation) {
  while (gst_query_get_n_allocation_pools(allocation) > 0)
    gst_query_remove_nth_allocation_pool(allocation, 0);
  GstCaps* caps = nullptr;
  gst_query_parse_allocation(allocation, &caps, nullptr);
  if (!caps || names_cuda_memory(caps)) return;
  for (guint index = 0; index < gst_query_get_n_allocation_params(allocation) && !allocator_; ++index) {
    GstAllocator* offered = nullptr;
    gst_query_parse_nth_allocation_param(allocation, index, &offered, &parameters_);
    ObjectPtr<GstAllocator> owned(offered);
    if (is_special(offered)) {
      allocator_ = std::move(owned);
    } else if (parameters_.align > kOwnAlignmentMask || parameters_.prefix > 0 || parameters_.padding > 0) {
      allocator_.reset(gst_allocator_find(GST_ALLOCATOR_SYSMEM));
    }
  }
}

void OfferedMemory::StopPool::operator()(GstBufferPool* pool) const {
  gst_buffer_pool_set_active(pool, FALSE);
  gst_object_unref(pool);
}

void OfferedMemory::start_pool(gsize size) {
  pool_.reset(gst_buffer_pool_new());
  pooled_size_ = size;
  GstStructure* config = gst_buffer_pool_get_config(pool_.get());
  gst_buffer_pool_config_set_params(config, nullptr, static_cast<guint>(size), 0, 0);
  gst_buffer_pool_config_set_allocator(config, allocator_.get(), &parameters_);
  gst_buffer_pool_set_config(pool_.get(), config);
  gst_buffer_pool_set_active(pool_.get(), TRUE);
}

BufferPtr OfferedMemory::adopt(BufferPtr frame) {
  if (!allocator_) return frame;
  const BufferMap pixels(frame.get(), GST_MAP_READ);
  if (pixels.bytes().size() != pooled_size_) start_pool(pixels.bytes().size());
  GstBuffer* acquired = nullptr;
  if (gst_buffer_pool_acquire_buffer(pool_.get(), &acquired, nullptr) != GST_FLOW_OK)
    throw std::runtime_error("Downstream's allocator has no memory for a frame");
  BufferPtr copy(acquired);
  gst_buffer_fill(copy.get(), 0, pixels.bytes().data(), pooled_size_);
  gst_buffer_copy_into(copy.get(), frame.get(), GST_BUFFER_COPY_METADATA, 0, -1);
  return copy;
}

}  // namespace cudaimage::plugin
