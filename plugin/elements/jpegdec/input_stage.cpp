#include "plugin/elements/jpegdec/input_stage.hpp"

#include "kernels/runtime/uncached_copy.hpp"
#include "plugin/runtime/frame_memory.hpp"

namespace cudaimage::plugin {
namespace {

// A larger picture has left the cache, so the queue's threads copy those, several at once.
constexpr size_t kLargestCachedBytes = size_t{1} << 20;

}  // namespace

InputStage::InputStage(const Device& device)
    : device_(device),
      copies_(kLargestCachedBytes, [device](size_t) { return device.make<Buffer>(Memory::Pinned); }) {}

void InputStage::pin(CodedFrame::Picture& picture) {
  const size_t size = gst_buffer_get_size(picture.bytes.get());
  if (device_.backend() != Backend::Cuda || !picture.header.sequential_huffman || size > kLargestCachedBytes)
    return;
  const std::shared_ptr<Buffer> copy = copies_.take();
  const Device::Scope scope(device_);
  copy->reserve(size);
  copy_uncached(copy->data(), BufferMap(picture.bytes.get(), GST_MAP_READ).bytes());
  picture.bytes = buffer_around(copy, size);
  picture.memory = Memory::Pinned;
}

}  // namespace cudaimage::plugin
