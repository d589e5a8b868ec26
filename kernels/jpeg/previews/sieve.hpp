#pragma once

#include <string>
#include <utility>
#include <vector>

#include "kernels/jpeg/syntax/sequence.hpp"

namespace cudaimage::jpeg {

// Takes a stream's pictures in order, and leaves out the previews that no photo has declared: those in doubt
// that show the photo again. They wait, since a camera that has changed its size sends more like them.
template <class Picture>
class PreviewSieve {
 public:
  // Returns the pictures that are now known to be frames. Only one in doubt can be `like_the_photo`.
  std::vector<Picture> take(Picture picture, Role role, bool like_the_photo) {
    if (like_the_photo) {
      waiting_.push_back(std::move(picture));
      return {};
    }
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
           ": a smaller picture after a photo shows the same as the photo";
  }

 private:
  std::vector<Picture> waiting_;
  size_t left_out_ = 0;
};

}  // namespace cudaimage::jpeg
