#include "plugin/elements/tensor/batch.hpp"

#include "engine/runtime/shared_device.hpp"
#include "plugin/gst/cuda_library.hpp"
#include "plugin/gst/own_memory.hpp"

namespace cudaimage::plugin {
namespace {

constexpr const char* kMetaName = "GstCudaImageTensorMeta";

// A copy goes to the host when it is mapped there, and comes back if it was written.
class TensorMemory final : public MemoryContents {
 public:
  TensorMemory(const OutputBatch& batch, size_t size, std::shared_ptr<Stats> producer)
      : device_(batch.device), values_(batch.values), size_(size), producer_(std::move(producer)) {}

  uint8_t* map(GstMapFlags flags) override {
    const bool on_device = (flags & GST_MAP_CUDA) != 0;
    if (!device_->on_gpu()) {
      if (on_device)
        throw std::runtime_error("GST_MAP_CUDA needs a GPU, and this tensor was made on the CPU backend");
      return values_->data();
    }
    const std::lock_guard lock(mutex_);
    if (current_ == (on_device ? Side::Host : Side::Device)) copy_to(on_device);
    if (flags & GST_MAP_WRITE) current_ = on_device ? Side::Device : Side::Host;
    return (on_device ? values_ : host_copy_)->data();
  }

 private:
  enum class Side { Device, Host, Both };

  void copy_to(bool device) {
    const Context::Scope scope(device_->context());
    if (!host_copy_) host_copy_ = device_->take(Memory::Pageable, size_);
    StreamLease lease(device_);
    lease.stream().copy((device ? values_ : host_copy_)->data(), (device ? host_copy_ : values_)->data(),
                        size_);
    lease.wait(Waiting::Thrifty);
    ++(device ? producer_->uploads : producer_->downloads);
    current_ = Side::Both;
  }

  DevicePtr device_;
  PooledBuffer values_, host_copy_;
  size_t size_;
  std::shared_ptr<Stats> producer_;
  std::mutex mutex_;
  Side current_ = Side::Device;
};

GstStructure* describe(const OutputBatch::Slot& slot) {
  const tensor::Geometry& geometry = slot.report.geometry;
  return gst_structure_new("slot", "input-index", G_TYPE_UINT64, slot.input_index,          //
                           "timestamp", G_TYPE_UINT64, slot.timestamp,                      //
                           "input-width", G_TYPE_INT, geometry.picture_width,               //
                           "input-height", G_TYPE_INT, geometry.picture_height,             //
                           "x", G_TYPE_DOUBLE, geometry.x, "y", G_TYPE_DOUBLE, geometry.y,  //
                           "width", G_TYPE_DOUBLE, geometry.width, "height", G_TYPE_DOUBLE,
                           geometry.height,  //
                           "corrupted", G_TYPE_BOOLEAN,
                           gboolean{(slot.damage_flags & GST_BUFFER_FLAG_CORRUPTED) != 0},  //
                           "cause", G_TYPE_STRING, slot.report.fault.c_str(), nullptr);
}

void add_meta(GstBuffer* buffer, std::span<const OutputBatch::Slot> slots) {
  GValue list = G_VALUE_INIT;
  gst_value_array_init(&list, slots.size());
  for (const OutputBatch::Slot& slot : slots) {
    GValue value = G_VALUE_INIT;
    g_value_take_boxed(g_value_init(&value, GST_TYPE_STRUCTURE), describe(slot));
    gst_value_array_append_and_take_value(&list, &value);
  }
  GstStructure* fields = gst_custom_meta_get_structure(gst_buffer_add_custom_meta(buffer, kMetaName));
  gst_structure_set(fields, "count", G_TYPE_INT, static_cast<int>(slots.size()), nullptr);
  gst_structure_take_value(fields, "slots", &list);
}

}  // namespace

void register_tensor_meta() {
  static const gchar* no_tags[] = {nullptr};
  gst_meta_register_custom(
      kMetaName, no_tags,
      [](GstBuffer*, GstCustomMeta*, GstBuffer*, GQuark, gpointer, gpointer) -> gboolean { return TRUE; },
      nullptr, nullptr);
}

OutputBatch::OutputBatch(DevicePtr where, const tensor::Settings& own_settings, int slots)
    : device(std::move(where)),
      settings(own_settings),
      capacity(slots),
      values(device->take(device->image_memory(), capacity * settings.slot_bytes())) {}

BufferPtr OutputBatch::to_buffer(std::shared_ptr<Stats> producer) const {
  const size_t size = capacity * settings.slot_bytes();
  BufferPtr buffer = buffer_around(std::make_shared<TensorMemory>(*this, size, std::move(producer)), size);
  const Slot &first = delivered.front(), &last = delivered.back();
  buffer->pts = first.timestamp;
  if (GST_CLOCK_TIME_IS_VALID(last.timestamp) && GST_CLOCK_TIME_IS_VALID(last.duration) &&
      first.timestamp <= last.timestamp)
    buffer->duration = last.timestamp + last.duration - first.timestamp;
  buffer->offset = first.input_index;
  buffer->offset_end = last.input_index + 1;
  if (is_discontinuous) GST_BUFFER_FLAG_SET(buffer.get(), GST_BUFFER_FLAG_DISCONT);
  for (const Slot& slot : delivered) GST_BUFFER_FLAG_SET(buffer.get(), slot.damage_flags);
  add_meta(buffer.get(), delivered);
  return buffer;
}

}  // namespace cudaimage::plugin
