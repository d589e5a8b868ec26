#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/jpeg/syntax/sequence.hpp"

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
  bool is_field = false;    // its AVI1 segment says so
  Role role = Role::Frame;  // never Companion
  bool has_scan = false;
  bool follows_binary_data = false;  // as the thumbnail of a frame that has lost its start does

  bool operator==(const Piece&) const = default;
};

// Finds the pictures in a JPEG stream that is cut anywhere, without copying it. Thumbnails and a photo's
// companions are not pictures.
//
// The cuts are a hint too: a source that does not say so may still send one file a buffer, and then each bad
// file is one piece, and swallows no other.
class Framer {
 public:
  enum class Source { Unknown, OneFile, FileABuffer };

  explicit Framer(uint64_t max_picture_bytes) : max_picture_bytes_(max_picture_bytes) {}

  void set_source(Source source) { source_ = source; }

  // These return the pieces that are now complete, in order, valid until the next call.
  std::span<const Piece> push(std::span<const uint8_t> buffer);
  std::span<const Piece> finish();

  // No later piece begins before this place.
  uint64_t needed_from() const;
  uint64_t position() const { return position_; }

  // Whether a later picture can be Role::PossiblePreview beside the last frame.
  bool expects_previews() const {
    return !sequence_.is_video() && !(sends_files() && last_end_ == position_);
  }

 private:
  enum class State { Outside, BetweenSegments, LengthHigh, LengthLow, Payload, AfterPayload, Scan };
  enum class Ending { Eoi, BrokenOff, BeforeAFile };

  struct OpenPicture {
    uint64_t begin = 0;
    int64_t buffer = 0;  // in which it begins
    uint64_t buffer_end = 0;
    bool starts_buffer = false, follows_binary_data = false;
    bool is_field = false;
    int segments = 0, restarts = 0;
    bool has_named_segment = false, has_coding = false;
    size_t spare_bytes = 0;  // other than padding
    int sequential_components = 0;
    bool has_scan = false, has_last_scan = false;
    bool odd_in_later_buffer = false;  // that buffer may be another file
    Traits traits{};
  };

  bool sends_files() const;
  bool begins_a_file(std::span<const uint8_t> buffer) const;
  void start_buffer(std::span<const uint8_t> buffer);
  void read(std::span<const uint8_t> bytes);
  size_t read_to_marker(std::span<const uint8_t> bytes);
  size_t read_payload(std::span<const uint8_t> bytes);
  void on_soi(uint64_t at);
  void on_marker(uint8_t code, uint64_t at);
  void on_length();
  void end_segment();
  void check_segment_end();
  bool give_back_swallowed(bool at_the_end);
  void read_again(size_t count);
  bool on_probation() const;
  bool header_may_start_again() const;
  void close_picture(uint64_t end, Ending ending);
  void add_junk(int64_t count, uint64_t at);

  uint64_t max_picture_bytes_;
  Source source_ = Source::Unknown;
  std::vector<Piece> pieces_;
  uint64_t position_ = 0, buffer_begin_ = 0;
  int64_t buffer_ = 0;
  State state_ = State::Outside;
  bool after_prefix_ = false;  // the last byte was 0xFF
  bool after_soi_ = false;     // the last two were SOI, which may count only if a marker follows
  bool after_other_data_ = false, after_binary_data_ = false;
  uint8_t segment_code_ = 0;
  size_t payload_left_ = 0, bytes_ahead_ = 0;
  size_t bytes_after_name_ = 0;  // of a segment between scans, which is believed only if it has a name
  std::vector<uint8_t> payload_;
  std::vector<uint8_t> unread_;  // bytes to be read again, the next one last
  uint64_t bytes_given_back_ = 0;
  OpenPicture open_;
  Sequence sequence_;

  enum class Framing { Unknown, FrameABuffer, Cut };
  Framing framing_ = Framing::Unknown;  // judged by the last picture
  bool cuts_good_pictures_ = false;
  int64_t counted_buffer_ = 0;  // the last one that a piece accounts for
  uint64_t last_end_ = 0;
  bool may_be_in_trailer_ = false;  // the only picture so far left bytes in its buffer
  int64_t picture_count_ = 0;
};

}  // namespace cudaimage::jpeg
