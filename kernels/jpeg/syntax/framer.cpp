#include "kernels/jpeg/syntax/framer.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "kernels/jpeg/syntax/markers.hpp"
#include "kernels/runtime/parallel.hpp"

namespace cudaimage::jpeg {
namespace {

// Passes whole blocks that hold no marker but restarts, in a loop that vectorises.
template <size_t kBlock>
[[gnu::always_inline]] inline size_t skip_plain_blocks(const uint8_t* bytes, size_t at, size_t size) {
  constexpr uint8_t kRestartMask = 0xF8;
  const auto all_ones_if = [](bool condition) { return static_cast<uint8_t>(-static_cast<int>(condition)); };
  for (; at + kBlock < size; at += kBlock) {
    uint8_t codes = 0;
#pragma GCC unroll 4
    for (size_t index = 0; index < kBlock; ++index) {
      const uint8_t next = bytes[at + index + 1];
      codes |= next & all_ones_if(bytes[at + index] == marker::kPrefix) &
               all_ones_if((next & kRestartMask) != marker::kRst0);
    }
    if (codes != 0) break;
  }
  return at;
}

// How many bytes at the start hold no marker but restarts. This is the only search of a scan on the
// streaming thread, and memchr would stop at every stuffed byte.
CUDAIMAGE_VECTORIZED size_t plain_bytes(const uint8_t* bytes, size_t size) {
  size_t at = skip_plain_blocks<64>(bytes, skip_plain_blocks<512>(bytes, 0, size), size);
  while (at < size && (bytes[at] != marker::kPrefix || (at + 1 < size && bytes[at + 1] == marker::kStuffing)))
    ++at;
  return at;
}

bool starts_with_soi(std::span<const uint8_t> bytes) {
  return bytes.size() >= 3 && bytes[0] == marker::kPrefix && bytes[1] == marker::kSoi &&
         bytes[2] == marker::kPrefix;
}

// Corrupt scan bytes can read as any marker, and skipping a false length would lose the next frames. So
// after a scan only the short segments that lead to another scan are believed.
bool leads_to_scan(uint8_t code) {
  return code == marker::kSos || code == marker::kDht || code == marker::kDqt || code == marker::kDri ||
         code == marker::kDac;
}

}  // namespace

std::span<const Piece> Framer::push(std::span<const uint8_t> buffer) {
  pieces_.clear();
  start_buffer(buffer);
  while (!buffer.empty()) {
    size_t used = 1;
    if (state_ == State::LengthHigh) {
      payload_left_ = size_t{buffer[0]} << 8;
      state_ = State::LengthLow;
    } else if (state_ == State::LengthLow) {
      payload_left_ |= buffer[0];
      on_length();
    } else {
      used = state_ == State::Payload ? read_payload(buffer) : read_to_marker(buffer);
    }
    position_ += used;
    buffer = buffer.subspan(used);
  }
  if (state_ != State::Outside && position_ - open_.begin > max_picture_bytes_) close_picture(position_);
  return pieces_;
}

std::span<const Piece> Framer::finish() {
  pieces_.clear();
  if (state_ != State::Outside) {
    close_picture(position_);
  } else if (framing_ == Framing::FrameABuffer) {
    add_junk(buffers_outside_, position_);
  }
  after_prefix_ = after_soi_ = false;
  buffers_outside_ = 0;
  companions_ = {};
  return pieces_;
}

uint64_t Framer::needed_from() const {
  return state_ != State::Outside ? open_.begin : position_ - (after_soi_ ? 2 : after_prefix_);
}

bool Framer::in_metadata() const { return state_ == State::Payload && segment_code_ >= marker::kApp0; }

void Framer::start_buffer(std::span<const uint8_t> buffer) {
  // Inside metadata, an SOI is a thumbnail's, unless this source has been sending a frame a buffer.
  if (starts_with_soi(buffer) && (!in_metadata() || framing_ == Framing::FrameABuffer)) {
    if (state_ != State::Outside) close_picture(position_);
    after_prefix_ = after_soi_ = false;
  }
  buffer_begin_ = position_;
  if (state_ == State::Outside) ++buffers_outside_;
}

size_t Framer::read_to_marker(std::span<const uint8_t> bytes) {
  if (std::exchange(after_soi_, false) && bytes[0] == marker::kPrefix) {
    if (state_ != State::Outside) close_picture(position_ - 2);
    open_picture(position_ - 2);
  }
  if (after_prefix_) {
    after_prefix_ = bytes[0] == marker::kPrefix;
    if (!after_prefix_) on_marker(bytes[0], position_ - 1);
    return 1;
  }
  const size_t plain = plain_bytes(bytes.data(), bytes.size());
  after_prefix_ = plain < bytes.size();
  return plain + after_prefix_;
}

void Framer::on_marker(uint8_t code, uint64_t at) {
  after_soi_ = code == marker::kSoi;
  if (state_ == State::Outside) return;
  if (code == marker::kEoi) return close_picture(at + 2);
  if (code == marker::kStuffing || marker::stands_alone(code)) return;
  if (state_ == State::Scan && !leads_to_scan(code)) return;
  segment_code_ = code;
  state_ = State::LengthHigh;
}

void Framer::on_length() {
  constexpr size_t kLengthBytes = 2;
  constexpr size_t kLongestTables = 2200;  // eight Huffman tables
  const bool believable =
      payload_left_ >= kLengthBytes && (!open_.has_scan || payload_left_ <= kLongestTables);
  payload_left_ = believable ? payload_left_ - kLengthBytes : 0;
  payload_.clear();
  state_ = State::Payload;
  if (payload_left_ == 0) end_segment();
}

size_t Framer::read_payload(std::span<const uint8_t> bytes) {
  const size_t used = std::min(bytes.size(), payload_left_);
  if (segment_code_ >= marker::kApp0 && segment_code_ <= marker::kApp2) {
    payload_.insert(payload_.end(), bytes.begin(), bytes.begin() + static_cast<ptrdiff_t>(used));
  }
  payload_left_ -= used;
  if (payload_left_ == 0) end_segment();
  return used;
}

void Framer::end_segment() {
  if (segment_code_ != marker::kApp0) {
    open_.companions.read_segment(payload_);
  } else if (payload_.size() > 4 && std::memcmp(payload_.data(), "AVI1", 4) == 0) {
    open_.is_field = payload_[4] != 0;
  }
  open_.has_scan = open_.has_scan || segment_code_ == marker::kSos;
  state_ = open_.has_scan ? State::Scan : State::BetweenSegments;
}

void Framer::open_picture(uint64_t at) {
  open_ = {at, at == buffer_begin_};
  open_.junk_before = std::max(0, std::exchange(buffers_outside_, 0) - 1);
  state_ = State::BetweenSegments;
}

void Framer::close_picture(uint64_t end) {
  state_ = State::Outside;
  const uint64_t size = end - open_.begin;
  const bool fills_own_buffer = open_.starts_buffer && open_.begin == buffer_begin_;
  const bool new_photo = open_.companions.any() || (fills_own_buffer && framing_ == Framing::FrameABuffer);
  if (!new_photo && companions_.claim(size)) return;
  companions_ = std::move(open_.companions);

  // Buffers between two frames that each had their own were frames too. Elsewhere they are padding.
  if (fills_own_buffer && framing_ != Framing::Cut) add_junk(open_.junk_before, open_.begin);
  const bool in_same_buffer = framing_ == Framing::FrameABuffer && open_.begin > buffer_begin_;
  framing_ = fills_own_buffer || (in_same_buffer && open_.is_field) ? Framing::FrameABuffer : Framing::Cut;
  pieces_.push_back(size > max_picture_bytes_
                        ? Piece{Piece::Kind::Oversized, end, end}
                        : Piece{Piece::Kind::Picture, open_.begin, end, open_.is_field});
}

void Framer::add_junk(int count, uint64_t at) {
  pieces_.insert(pieces_.end(), count, {Piece::Kind::Junk, at, at});
}

}  // namespace cudaimage::jpeg
