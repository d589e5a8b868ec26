#pragma once

#include "kernels/runtime/stream.hpp"

namespace cudaimage {

// Memory for one stream's work, which stays in place from frame to frame while it suits their size.
class Scratch {
 public:
  Scratch(Stream& stream, Memory memory, size_t size = 0, Purpose purpose = Purpose::Work)
      : stream_(stream), memory_(memory), purpose_(purpose) {
    if (size > 0) reserve(size);
  }
  explicit Scratch(Stream& stream) : Scratch(stream, stream.image_memory()) {}

  // Makes room for `size` bytes. Returns true if that took other memory, which loses the contents. Work that
  // is queued keeps the old memory.
  bool reserve(size_t size) {
    constexpr size_t kNegligible = size_t{1} << 20;
    if (slice_.buffer && size <= capacity() && capacity() <= 4 * size + kNegligible) return false;
    if (slice_.buffer) stream_.hold(std::move(slice_.buffer));
    slice_ = stream_.take_scratch(memory_, size, purpose_);
    return true;
  }

  ImageView reserve_picture(Format format, int width, int height, const Colorimetry& colorimetry = {}) {
    const ImageLayout layout = ImageLayout::aligned(format, width, height);
    reserve(layout.size);
    return layout.view(data(), colorimetry);
  }

  // Makes room for several arrays. for_each_array(visit) calls visit(pointer, count) for each, which sets it.
  template <class ForEachArray>
  void reserve_arrays(ForEachArray for_each_array) {
    constexpr size_t kAlignment = 128;
    size_t size = 0;
    for_each_array([&]<class T>(T*&, size_t count) { size += round_up(count * sizeof(T), kAlignment); });
    reserve(size);
    uint8_t* next = data();
    for_each_array([&]<class T>(T*& array, size_t count) {
      array = reinterpret_cast<T*>(next);
      next += round_up(count * sizeof(T), kAlignment);
    });
  }

  uint8_t* data() const { return slice_.data; }
  size_t capacity() const { return slice_.size; }
  Slice slice(size_t offset, size_t size) const { return {slice_.buffer, data() + offset, size}; }

  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(data());
  }

 private:
  Stream& stream_;
  Memory memory_;
  Purpose purpose_;
  Slice slice_;
};

}  // namespace cudaimage
