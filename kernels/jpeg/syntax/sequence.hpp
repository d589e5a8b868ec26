#pragma once

#include <optional>

#include "kernels/jpeg/syntax/companions.hpp"

namespace cudaimage::jpeg {

// What a picture's header and its place in the stream show.
struct Traits {
  int width = 0, height = 0;  // 0 without a frame header
  bool has_exif = false;
  bool is_photo = false;          // it has EXIF or XMP
  bool after_other_data = false;  // more than padding lies before it
  Companions companions{};
};

enum class Role {
  Frame,
  Companion,        // a part of the photo before it, which says so
  PossiblePreview,  // perhaps its preview: see PreviewSieve
  Confirming,       // a frame, and so are the doubtful pictures before it
};

// Tells the frames of MJPEG from the pictures that follow a photo in its file.
class Sequence {
 public:
  Role judge(Traits picture, uint64_t bytes);
  bool is_video() const { return is_video_; }

 private:
  bool looks_like_a_companion(const Traits& picture) const;

  std::optional<Traits> frame_;  // the last one with a size
  std::optional<Traits> doubtful_;
  int doubtful_count_ = 0;
  int64_t like_frames_ = 0;  // of one size, in a row
  bool is_video_ = false;
};

}  // namespace cudaimage::jpeg
