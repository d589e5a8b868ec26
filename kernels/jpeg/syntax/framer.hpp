#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/jpeg/syntax/companions.hpp"

namespace cudaimage::jpeg {

// One input of the decoder, by its place in the stream.
struct Piece {
  enum class Kind {
    Picture,    // from an SOI to its EOI, or to where it was cut
    Junk,       // a camera's buffer without a picture; it covers no bytes
    Oversized,  // a picture that passed the limit; it covers no bytes
  };

  Kind kind;
  uint64_t begin, end;
  bool is_field = false;  // its AVI1 segment says so

  bool operator==(const Piece&) const = default;
};

// Finds the pictures in a JPEG stream that is cut anywhere, without copying it. Thumbnails and a photo's
// companions are not pictures.
//
// The cuts are a hint too: a source that does not say so may still send one frame a buffer, and then a
// frame that breaks off must not swallow the next.
class Framer {
 public:
  explicit Framer(uint64_t max_picture_bytes) : max_picture_bytes_(max_picture_bytes) {}

  // These return the pieces that are now complete, in order, valid until the next call.
  std::span<const Piece> push(std::span<const uint8_t> buffer);
  std::span<const Piece> finish();

  // No later piece begins before this place.
  uint64_t needed_from() const;
  uint64_t position() const { return position_; }

 private:
  enum class State { Outside, BetweenSegments, LengthHigh, LengthLow, Payload, Scan };

  struct OpenPicture {
    uint64_t begin = 0;
    bool starts_buffer = false;
    bool is_field = false;
    bool has_scan = false;
    int junk_before = 0;
    Companions companions{};
  };

  void start_buffer(std::span<const uint8_t> buffer);
  size_t read_to_marker(std::span<const uint8_t> bytes);
  size_t read_payload(std::span<const uint8_t> bytes);
  void on_marker(uint8_t code, uint64_t at);
  void on_length();
  void end_segment();
  void open_picture(uint64_t at);
  void close_picture(uint64_t end);
  void add_junk(int count, uint64_t at);
  bool in_metadata() const;

  uint64_t max_picture_bytes_;
  std::vector<Piece> pieces_;
  uint64_t position_ = 0, buffer_begin_ = 0;
  State state_ = State::Outside;
  bool after_prefix_ = false;  // the last byte was 0xFF
  bool after_soi_ = false;     // the last two were SOI, which counts only if a marker follows
  uint8_t segment_code_ = 0;
  size_t payload_left_ = 0;
  std::vector<uint8_t> payload_;
  OpenPicture open_;
  Companions companions_;  // of the last picture

  enum class Framing { Unknown, FrameABuffer, Cut };
  Framing framing_ = Framing::Unknown;  // judged by the last picture
  int buffers_outside_ = 0;             // those that began since the last picture ended
};

}  // namespace cudaimage::jpeg
