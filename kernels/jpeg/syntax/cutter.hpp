#pragma once

#include "kernels/jpeg/syntax/framer.hpp"

namespace cudaimage::jpeg {

// Cuts a stream of bytes into copies of its pictures.
class Cutter {
 public:
  struct Picture {
    std::vector<uint8_t> bytes;  // none for junk, or if it passed the limit
    Role role;
    bool follows_binary_data;
  };

  Cutter(uint64_t max_picture_bytes, Framer::Source source) : framer_(max_picture_bytes) {
    framer_.set_source(source);
  }

  std::vector<Picture> push(std::span<const uint8_t> bytes) {
    kept_.insert(kept_.end(), bytes.begin(), bytes.end());
    return cut(framer_.push(bytes));
  }

  std::vector<Picture> finish() { return cut(framer_.finish()); }

  bool is_within_picture() const { return kept_.size() > 2; }

 private:
  std::vector<Picture> cut(std::span<const Piece> pieces) {
    const auto at = [this](uint64_t position) {
      return kept_.end() - static_cast<ptrdiff_t>(framer_.position() - position);
    };
    std::vector<Picture> pictures;
    for (const Piece& piece : pieces)
      pictures.push_back({{at(piece.begin), at(piece.end)}, piece.role, piece.follows_binary_data});
    kept_.erase(kept_.begin(), at(framer_.needed_from()));
    return pictures;
  }

  Framer framer_;
  std::vector<uint8_t> kept_;  // the stream's last bytes
};

}  // namespace cudaimage::jpeg
