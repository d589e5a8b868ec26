#include "plugin/runtime/frame_memory.hpp"

#include "kernels/runtime/fields.hpp"
#include "plugin/gst/own_memory.hpp"

namespace cudaimage::plugin {
namespace {

// Pinned memory cannot be swapped, so an application that collects frames gets ordinary memory after these.
constexpr int kMostPinnedCopies = 16;

class HostCopy {
 public:
  HostCopy(const DeviceFrame& frame, StreamLease& lease)
      : device_(frame.device),
        producer_(frame.producer),
        bytes_(device_->take(producer_->host_copies < kMostPinnedCopies ? Memory::Pinned : Memory::Pageable,
                             frame.host_layout.size)) {
    // What was in that memory before must not reach a file.
    clear_padding(frame.host_layout, data());
    Stream& stream = lease.stream();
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
  PooledBuffer bytes_;
};

struct Contents final : MemoryContents {
  explicit Contents(DeviceFrame own) : frame(std::move(own)) {}
  uint8_t* map(GstMapFlags flags) override;

  const DeviceFrame frame;
  std::mutex mutex;
  std::unique_ptr<HostCopy> host_copy;
  std::atomic<bool> host_copy_written = false;
  std::atomic<bool> had_reader = false;
};

// On a stream of its own: the frame's may be another branch's by now.
std::unique_ptr<HostCopy> download(const DeviceFrame& frame) {
  const Context::Scope scope(frame.device->context());
  StreamLease lease(frame.device);
  auto copy = std::make_unique<HostCopy>(frame, lease);
  lease.wait(Waiting::Thrifty);
  return copy;
}

uint8_t* Contents::map(GstMapFlags flags) {
  if (!frame.device->on_gpu()) return frame.pixels->data();
  const std::lock_guard lock(mutex);
  if (!host_copy) host_copy = download(frame);
  if (flags & GST_MAP_WRITE) host_copy_written = true;
  return host_copy->data();
}

const Contents* contents_in(GstBuffer* buffer) {
  if (gst_buffer_n_memory(buffer) != 1) return nullptr;
  return dynamic_cast<const Contents*>(contents_of(gst_buffer_peek_memory(buffer, 0)));
}

}  // namespace

BufferPtr buffer_around(DeviceFrame frame) {
  const size_t size = frame.host_layout.size;
  return buffer_around(std::make_shared<Contents>(std::move(frame)), size);
}

BufferPtr start_download(const DeviceFrame& frame, StreamLease& lease) {
  auto* copy = new HostCopy(frame, lease);
  const size_t size = frame.host_layout.size;
  return BufferPtr(gst_buffer_new_wrapped_full(GstMemoryFlags{}, copy->data(), size, 0, size, copy,
                                               [](gpointer owned) { delete static_cast<HostCopy*>(owned); }));
}

const DeviceFrame* device_frame_in(GstBuffer* buffer, const DevicePtr& device,
                                   const ImageLayout& host_layout) {
  const Contents* contents = contents_in(buffer);
  if (!contents) return nullptr;
  const GstMemory* memory = gst_buffer_peek_memory(buffer, 0);
  if (memory->size != memory->maxsize) return nullptr;
  const bool usable = !contents->host_copy_written && contents->frame.device == device &&
                      contents->frame.host_layout == host_layout;
  return usable ? &contents->frame : nullptr;
}

void submit_work_on(GstBuffer* buffer) {
  const Contents* contents = contents_in(buffer);
  if (contents && contents->frame.writing) contents->frame.writing->end().submit();
}

void note_reader(GstBuffer* buffer) {
  static_cast<Contents*>(contents_of(gst_buffer_peek_memory(buffer, 0)))->had_reader = true;
}

PooledBuffer overwritable_pixels(GstBuffer* buffer, const DevicePtr& device, const ImageLayout& host_layout) {
  if (!gst_buffer_is_writable(buffer) || !device_frame_in(buffer, device, host_layout)) return nullptr;
  GstMemory* memory = gst_buffer_peek_memory(buffer, 0);
  const auto* contents = static_cast<const Contents*>(contents_of(memory));
  const bool is_alone = GST_MINI_OBJECT_REFCOUNT_VALUE(memory) == 1 && !GST_MEMORY_IS_READONLY(memory);
  return is_alone && !contents->had_reader ? contents->frame.pixels : nullptr;
}

PooledBuffer spent_pixels(GstBuffer* buffer, const Stream& stream, const ImageLayout& layout) {
  const Contents* contents = contents_in(buffer);
  const PooledBuffer pixels = contents ? contents->frame.source.lock() : nullptr;
  constexpr long kTheStreamAndThis = 2;
  if (pixels.use_count() != kTheStreamAndThis || !stream.holds(pixels)) return nullptr;
  const size_t size = ImageLayout::aligned(layout.format, layout.width, layout.height).size;
  return size <= pixels->capacity() && pixels->capacity() <= 2 * size ? pixels : nullptr;
}

}  // namespace cudaimage::plugin
