#include "plugin/base/coded_bytes.hpp"

#include <algorithm>

#include "kernels/runtime/uncached_copy.hpp"

namespace cudaimage::plugin {

CodedBytes CodedBytes::of(GstBuffer* buffer) {
  auto map = std::make_shared<const BufferMap>(buffer, GST_MAP_READ);
  return {map, map->bytes()};
}

CodedBytes CodedBytes::of(std::vector<uint8_t> file) {
  auto owner = std::make_shared<const std::vector<uint8_t>>(std::move(file));
  return {owner, *owner};
}

void CodedBytes::pin(SharedDevice& device) {
  if (memory == Memory::Pinned) return;
  const PooledBuffer copy = device.take_for_waiting_file(bytes.size());
  if (!copy) return;
  copy_uncached(copy->data(), bytes);
  *this = {copy, {copy->data(), bytes.size()}, Memory::Pinned};
}

void Gatherer::reset() {
  restart_with({});
  buffer_ = {};
  buffer_begin_ = 0;
}

void Gatherer::begin_buffer(CodedBytes buffer) { buffer_ = std::move(buffer); }

void Gatherer::append(std::span<const uint8_t> bytes) {
  if (bytes.empty()) return;
  if (!block_ || size_ + bytes.size() > block_->capacity()) {
    constexpr size_t kMostPinnedBytes = size_t{32} << 20;  // a stream without an end must not lock memory
    const size_t needed = size_ + bytes.size();
    const size_t capacity =
        std::max(needed + needed / 2, std::min(usual_size_ + usual_size_ / 4, kMostPinnedBytes));
    const bool pinned = device_->on_gpu() && capacity <= kMostPinnedBytes;
    PooledBuffer larger = pinned ? device_->take_for_waiting_file(capacity) : nullptr;
    if (!larger) larger = device_->take(Memory::Pageable, capacity);
    if (block_) std::copy_n(block_->data(), size_, larger->data());
    block_ = std::move(larger);
  }
  std::ranges::copy(bytes, block_->data() + size_);
  size_ += bytes.size();
}

std::span<const uint8_t> Gatherer::gathered_from(uint64_t position) const {
  if (position >= buffer_begin_) return {};
  return std::span(block_->data(), size_).last(buffer_begin_ - position);
}

void Gatherer::restart_with(std::span<const uint8_t> bytes) {
  const PooledBuffer keeps_the_bytes = std::move(block_);
  block_ = nullptr;
  size_ = 0;
  append(bytes);
}

CodedBytes Gatherer::take(uint64_t begin, uint64_t end) {
  if (begin >= buffer_begin_)
    return {buffer_.owner, buffer_.bytes.subspan(begin - buffer_begin_, end - begin)};
  const size_t offset = size_ - (buffer_begin_ - begin);
  // A picture that was cut may end before the buffer, where the next one's marker begins.
  const std::span<const uint8_t> after = gathered_from(end);
  if (end > buffer_begin_) append(buffer_.bytes.first(end - buffer_begin_));
  CodedBytes picture{block_, {block_->data() + offset, end - begin}, block_->memory()};
  usual_size_ = picture.bytes.size();
  restart_with(after);
  return picture;
}

void Gatherer::end_buffer(uint64_t needed_from) {
  if (const std::span<const uint8_t> kept = gathered_from(needed_from); kept.size() < size_)
    restart_with(kept);
  append(buffer_.bytes.subspan(std::max(needed_from, buffer_begin_) - buffer_begin_));
  buffer_begin_ += buffer_.bytes.size();
  buffer_ = {};
}

}  // namespace cudaimage::plugin
