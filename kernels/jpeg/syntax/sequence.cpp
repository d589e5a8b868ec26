#include "kernels/jpeg/syntax/sequence.hpp"

#include <utility>

namespace cudaimage::jpeg {
namespace {

int64_t pixels(const Traits& picture) { return int64_t{picture.width} * picture.height; }

bool same_size(const std::optional<Traits>& earlier, const Traits& picture) {
  return earlier && pixels(picture) > 0 && earlier->width == picture.width &&
         earlier->height == picture.height;
}

}  // namespace

// Each sign alone also occurs in MJPEG. Data before every frame is a container's.
bool Sequence::looks_like_a_companion(const Traits& picture) const {
  if (!frame_ || is_video_ || picture.has_exif || (picture.is_photo && !frame_->has_exif)) return false;
  const int signs = (pixels(picture) < pixels(*frame_)) + frame_->is_photo +
                    (picture.after_other_data && !frame_->after_other_data);
  return signs >= 2;
}

Role Sequence::judge(Traits picture, uint64_t bytes) {
  if (frame_ && !picture.companions.any() && frame_->companions.claim(bytes, picture.has_exif)) {
    like_frames_ = 0;
    return Role::Companion;
  }
  constexpr int kMostPreviews = 3;
  const bool suspect = looks_like_a_companion(picture);
  if (suspect && pixels(picture) == 0) return Role::Companion;
  const bool confirms = doubtful_ && !picture.has_exif &&
                        (!suspect || same_size(doubtful_, picture) || doubtful_count_ == kMostPreviews);
  if (suspect && !confirms) {
    doubtful_ = std::move(picture);
    ++doubtful_count_;
    return Role::PossiblePreview;
  }
  like_frames_ = !doubtful_ && same_size(frame_, picture) ? like_frames_ + 1 : 1;
  doubtful_.reset();
  doubtful_count_ = 0;
  is_video_ = picture.has_exif ? like_frames_ >= 3 : is_video_ || confirms || like_frames_ >= 2;
  if (pixels(picture) > 0) frame_ = std::move(picture);
  return confirms ? Role::Confirming : Role::Frame;
}

}  // namespace cudaimage::jpeg
