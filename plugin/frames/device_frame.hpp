#pragma once

#include <deque>
#include <mutex>

#include "plugin/common/lane.hpp"
#include "plugin/frames/recycler.hpp"

namespace cudaimage::plugin {

// Pixels in the backend's memory, with the events that order their writer and their readers. Streams wait
// for each other through them; the host does not wait.
class DeviceFrame {
 public:
  DeviceFrame(Backend backend, const ImageLayout& layout);

  ImageView view(const Colorimetry& colorimetry = {}) const {
    return layout_.view(pixels_.data(), colorimetry);
  }
  uint8_t* data() const { return pixels_.data(); }

  void begin_write(Stream& stream);
  void end_write(Stream& stream) { written_.record(stream); }

  // Readers may be on several threads.
  void begin_read(Stream& stream) const { written_.hold_back(stream); }
  void end_read(Stream& stream);

  // Whether a new writer would be held back by a reader.
  bool still_read();

 private:
  ImageLayout layout_;
  Buffer pixels_;
  bool cleared_ = false;
  Event written_;
  std::mutex mutex_;
  std::deque<Event> reads_;
  size_t reads_recorded_ = 0;
};

}  // namespace cudaimage::plugin
