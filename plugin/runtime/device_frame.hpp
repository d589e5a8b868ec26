#pragma once

#include <chrono>
#include <mutex>
#include <vector>

#include "kernels/runtime/buffer.hpp"
#include "plugin/runtime/lane.hpp"

namespace cudaimage::plugin {

// Pixels in the backend's memory, with the marks that order their writer and their readers. Lanes wait for
// each other through them; the host does not wait.
class DeviceFrame {
 public:
  DeviceFrame(Backend backend, const ImageLayout& layout);

  ImageView view(const Colorimetry& colorimetry = {}) const {
    return layout_.view(pixels_.data(), colorimetry);
  }
  uint8_t* data() const { return pixels_.data(); }

  void begin_write(Lane& lane);
  void end_write(Mark written) { written_ = std::move(written); }

  // Readers may be on several threads.
  void begin_read(Lane& lane) const { lane.follow(written_); }
  void end_read(Mark read);

  // Whether a new writer is likely to be held back by a reader.
  bool still_read();

 private:
  ImageLayout layout_;
  Buffer pixels_;
  bool cleared_ = false;
  Mark written_;
  std::mutex mutex_;
  std::vector<Mark> reads_;
  std::chrono::steady_clock::time_point last_read_;
};

}  // namespace cudaimage::plugin
