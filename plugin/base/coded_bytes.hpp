#pragma once

#include <span>

#include "engine/runtime/shared_device.hpp"
#include "plugin/gst/references.hpp"

namespace cudaimage::plugin {

// A picture's file: a part of upstream's buffer, or a copy in the device's pool.
struct CodedBytes {
  std::shared_ptr<const void> owner;
  std::span<const uint8_t> bytes;
  Memory memory = Memory::Pageable;

  static CodedBytes of(GstBuffer* buffer);
  static CodedBytes of(std::vector<uint8_t> file);

  // Moves them to where the GPU can fetch them, which gives a camera its buffer back. They stay if too many
  // files wait there.
  void pin(SharedDevice& device);
};

// The bytes of a picture that spans buffers, gathered where the GPU can fetch them. They are copied, since a
// source's buffers may be few, or far larger than what a short read has put in them.
class Gatherer {
 public:
  explicit Gatherer(DevicePtr device) : device_(std::move(device)) {}

  // The stream goes on with `buffer`. Between the two calls, take the pictures that end in it, in order.
  void begin_buffer(CodedBytes buffer);
  CodedBytes take(uint64_t begin, uint64_t end);
  void end_buffer(uint64_t needed_from);

  uint64_t buffer_begin() const { return buffer_begin_; }
  void reset();

 private:
  void append(std::span<const uint8_t> bytes);
  std::span<const uint8_t> gathered_from(uint64_t position) const;
  void restart_with(std::span<const uint8_t> bytes);

  DevicePtr device_;
  CodedBytes buffer_;
  uint64_t buffer_begin_ = 0;
  PooledBuffer block_;  // holds the `size_` bytes before the buffer
  size_t size_ = 0, usual_size_ = 0;
};

}  // namespace cudaimage::plugin
