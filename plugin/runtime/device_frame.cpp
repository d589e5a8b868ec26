#include "plugin/runtime/device_frame.hpp"

#include <algorithm>
#include <utility>

namespace cudaimage::plugin {
namespace {

bool reached(const Mark& mark) { return !mark || mark->reached(); }

}  // namespace

DeviceFrame::DeviceFrame(Backend backend, const ImageLayout& layout)
    : layout_(layout), pixels_(backend == Backend::Cuda ? Memory::Device : Memory::Pageable, layout.size) {}

void DeviceFrame::begin_write(Lane& lane) {
  // Operations leave padding alone, and what was in that memory before must not reach a file.
  if (!std::exchange(cleared_, true)) lane.stream().fill(pixels_.data(), 0, layout_.size);
  // A reader has followed the last writer, which may have been on another lane.
  if (reads_.empty()) lane.follow(written_);
  for (const Mark& read : reads_) lane.follow(read);
  reads_.clear();
  written_ = nullptr;
}

void DeviceFrame::end_read(Mark read) {
  const std::lock_guard lock(mutex_);
  // Behind imagefreeze, one frame is read again and again.
  std::erase_if(reads_, reached);
  reads_.push_back(std::move(read));
  last_read_ = std::chrono::steady_clock::now();
}

bool DeviceFrame::still_read() {
  constexpr std::chrono::milliseconds kLongAgo{10};  // asking the driver costs a camera more than it can save
  const std::lock_guard lock(mutex_);
  return std::chrono::steady_clock::now() - last_read_ < kLongAgo && !std::ranges::all_of(reads_, reached);
}

}  // namespace cudaimage::plugin
