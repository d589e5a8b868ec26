#pragma once

#include <span>

#include "server/codecs.hpp"

namespace cudaimage::server {

// Lets only those frames of H.264 or H.265 reach a decoder whose references it has. It would make up the
// others from the wrong pictures, and so could move what a mask hides to where it shows.
class KeyFrameGate {
 public:
  // A strict gate opens only where no later frame refers to an earlier one. Another also opens at any intra
  // frame and at a recovery point, which are all that some cameras send.
  KeyFrameGate(const Codec& codec, bool is_strict) : is_h264_(&codec == &kH264), is_strict_(is_strict) {}

  // The next frame does not follow from the last, though nothing is lost.
  void restart();

  // The depayloader marks the frame that it puts out next. That or the one after it may lack a part.
  void note_loss();

  // For a whole frame, with start codes.
  bool admits(std::span<const uint8_t> frame, bool is_intra);

  bool is_open() const { return is_open_; }

 private:
  bool is_h264_, is_strict_;
  bool is_open_ = false;
  bool skips_leading_frames_ = false;  // H.265's RASL frames refer to those before their key frame
  int suspect_frames_ = 0;
};

}  // namespace cudaimage::server
