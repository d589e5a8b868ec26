#pragma once

#include <string>
#include <utility>
#include <vector>

#include "kernels/jpeg/syntax/sequence.hpp"

namespace cudaimage::jpeg {

inline constexpr int kSmallestFrameSide = 96;  // of any camera

// Of a smaller picture after a photo.
enum class Likeness {
  Other,
  Same,  // it shows the photo at another size, perhaps between bars
  Icon,  // it does not, but is too small for a frame
};

// Takes a stream's pictures in order, and leaves out the previews that no photo has declared: those in doubt
// that show the photo again, and icons right behind it. They wait, since a camera that has changed its size
// sends more like them.
template <class Picture>
class PreviewSieve {
 public:
  // Returns the pictures that are now known to be frames. One that is not in doubt is Likeness::Other.
  std::vector<Picture> take(Picture picture, Role role, Likeness likeness) {
    if (likeness == Likeness::Same || (likeness == Likeness::Icon && !others_follow_the_photo_)) {
      waiting_.push_back(std::move(picture));
      return {};
    }
    others_follow_the_photo_ = role == Role::PossiblePreview;
    if (role != Role::Confirming) finish();
    waiting_.push_back(std::move(picture));
    return std::exchange(waiting_, {});
  }

  void finish() { left_out_ += std::exchange(waiting_, {}).size(); }

  // Empty unless pictures were left out since the last call.
  std::string take_warning() {
    const size_t count = std::exchange(left_out_, 0);
    if (count == 0) return "";
    return "Left out " + std::to_string(count) + (count == 1 ? " preview" : " previews") +
           ": a picture after a photo shows the same, or is under " + std::to_string(kSmallestFrameSide) +
           " pixels";
  }

 private:
  std::vector<Picture> waiting_;
  size_t left_out_ = 0;
  bool others_follow_the_photo_ = false;
};

}  // namespace cudaimage::jpeg
