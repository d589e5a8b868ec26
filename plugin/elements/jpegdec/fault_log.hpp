#pragma once

#include <gst/video/gstvideodecoder.h>

#include "kernels/jpeg/syntax/header.hpp"
#include "plugin/base/codec.hpp"

namespace cudaimage::plugin {

// Tells the application about bad input, in the order of the frames. Used by one thread at a time.
class FaultLog {
 public:
  enum class Outcome { Damaged, Dropped };

  explicit FaultLog(Codec& decoder) : decoder_(decoder) {}

  void reset();
  void good_frame() { bad_in_a_row_ = 0; }

  // Returns an error, which it has posted, when `max-errors` is passed.
  GstFlowReturn bad_frame(Outcome outcome, uint64_t index, GstClockTime timestamp, const std::string& cause);

  // Logs each kind once: a camera that has one has it in every frame.
  void note(jpeg::QuirkSet quirks);

  // Of the first dropped frame; empty if there was none.
  const std::string& first_cause() const { return first_cause_; }

 private:
  Codec& decoder_;
  int bad_in_a_row_ = 0;
  jpeg::QuirkSet logged_;
  std::string first_cause_;
};

}  // namespace cudaimage::plugin
