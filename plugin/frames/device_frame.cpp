#include "plugin/frames/device_frame.hpp"

#include <utility>

namespace cudaimage::plugin {

DeviceFrame::DeviceFrame(Backend backend, const ImageLayout& layout)
    : layout_(layout),
      pixels_(backend == Backend::Cuda ? Memory::Device : Memory::Pageable, layout.size),
      written_(backend, Event::HostWait::Spin) {}

void DeviceFrame::begin_write(Stream& stream) {
  // Operations leave padding alone, and what was in that memory before must not reach a file.
  if (!std::exchange(cleared_, true)) {
    stream.fill(pixels_.data(), 0, layout_.size);
  } else if (reads_recorded_ == 0) {
    written_.hold_back(stream);  // the last writer may have been on another stream
  }
  for (size_t index = 0; index < reads_recorded_; ++index) reads_[index].hold_back(stream);
  reads_recorded_ = 0;
}

void DeviceFrame::end_read(Stream& stream) {
  const std::lock_guard lock(mutex_);
  // A frame that is read again and again, as behind imagefreeze, reuses the event of a finished read.
  size_t index = 0;
  while (index < reads_recorded_ && !reads_[index].reached()) ++index;
  if (index == reads_.size()) reads_.emplace_back(stream.backend(), Event::HostWait::Spin);
  reads_[index].record(stream);
  reads_recorded_ = std::max(reads_recorded_, index + 1);
}

bool DeviceFrame::still_read() {
  const std::lock_guard lock(mutex_);
  return std::any_of(reads_.begin(), reads_.begin() + static_cast<ptrdiff_t>(reads_recorded_),
                     [](const Event& read) { return !read.reached(); });
}

}  // namespace cudaimage::plugin
