#include "kernels/jpeg/syntax/framer.hpp"

#include <algorithm>
#include <string_view>
#include <utility>

#include "kernels/jpeg/syntax/marker_search.hpp"
#include "kernels/jpeg/syntax/markers.hpp"

namespace cudaimage::jpeg {
namespace {

using namespace std::string_view_literals;

// Corrupt scan bytes can read as any marker, and skipping a false length would lose the next frames. So
// after a scan only the short segments that lead to another scan are believed, and metadata with a name.
bool leads_to_scan(uint8_t code) {
  return code == marker::kSos || code == marker::kDht || code == marker::kDqt || code == marker::kDri ||
         code == marker::kDac;
}

bool can_open_a_header(uint8_t code) {
  return marker::is_metadata(code) || marker::is_start_of_frame(code) ||
         (leads_to_scan(code) && code != marker::kSos);
}

}  // namespace

std::span<const Piece> Framer::push(ByteSpan buffer) {
  pieces_.clear();
  start_buffer(buffer);
  read(buffer);
  if (state_ != State::Outside && position_ - open_.begin > max_picture_bytes_)
    close_picture(position_, Ending::BrokenOff);
  return pieces_;
}

void Framer::read(ByteSpan bytes) {
  while (!bytes.empty() || !unread_.empty()) {
    const bool again = !unread_.empty();
    const ByteSpan next = again ? ByteSpan(&unread_.back(), 1) : bytes;
    size_t used = 1;
    if (state_ == State::LengthHigh) {
      payload_left_ = size_t{next[0]} << 8;
      state_ = State::LengthLow;
    } else if (state_ == State::LengthLow) {
      payload_left_ |= next[0];
      on_length();
    } else {
      used = state_ == State::Payload || state_ == State::AfterPayload ? read_payload(next)
                                                                       : read_to_marker(next);
    }
    position_ += used;
    if (again) unread_.pop_back();
    if (!again) bytes = bytes.subspan(used);
    if (state_ == State::Payload && payload_left_ == 0) end_segment();
    if (state_ == State::AfterPayload && payload_left_ == 0) check_segment_end();
  }
}

std::span<const Piece> Framer::finish() {
  pieces_.clear();
  while ((state_ == State::Payload || state_ == State::AfterPayload) && give_back_swallowed(true)) read({});
  if (state_ != State::Outside) close_picture(position_, Ending::BrokenOff);
  if (sends_files() && (source_ == Source::FileABuffer || !may_be_in_trailer_))
    add_junk(buffer_ - counted_buffer_, position_);
  counted_buffer_ = buffer_;
  after_prefix_ = after_soi_ = after_other_data_ = after_binary_data_ = false;
  sequence_ = {};
  return pieces_;
}

uint64_t Framer::needed_from() const {
  return state_ != State::Outside ? open_.begin : position_ - (after_soi_ ? 2 : after_prefix_);
}

size_t Framer::read_to_marker(ByteSpan bytes) {
  // Where a picture is due, spare bytes may follow its SOI.
  if (std::exchange(after_soi_, false) &&
      (bytes[0] == marker::kPrefix || (state_ == State::Outside && !after_other_data_))) {
    on_soi(position_ - marker::kBytes);
  }
  if (after_prefix_) {
    after_prefix_ = bytes[0] == marker::kPrefix;
    if (!after_prefix_) on_marker(bytes[0], position_ - 1);
    return 1;
  }
  const size_t plain = plain_bytes(bytes.data(), bytes.size());
  after_prefix_ = plain < bytes.size();
  if (state_ == State::Outside) {
    after_other_data_ = after_other_data_ || !is_padding(bytes.first(plain));
    after_binary_data_ = after_binary_data_ || !is_text_or_padding(bytes.first(plain));
  }
  if (state_ == State::BetweenSegments && !is_padding(bytes.first(plain))) open_.spare_bytes += plain;
  return plain + after_prefix_;
}

void Framer::on_soi(uint64_t at) {
  const bool is_doubled = state_ == State::BetweenSegments && open_.segments == 0;
  // A picture keeps its first buffer only if the SOI that counts lies in it.
  if (is_doubled && (open_.buffer == buffer_ || at + marker::kBytes <= open_.buffer_end)) {
    open_.begin = at;
    open_.follows_binary_data |= open_.spare_bytes > 0;
    return;
  }
  if (!is_doubled && header_may_start_again()) return static_cast<void>(++open_.restarts);
  if (state_ != State::Outside && !is_doubled) close_picture(at, Ending::BrokenOff);
  open_ = {.begin = at, .buffer = buffer_, .starts_buffer = at == buffer_begin_};
  if (at < buffer_begin_) --open_.buffer;
  open_.traits.after_other_data = after_other_data_;
  open_.follows_binary_data = after_binary_data_;
  state_ = State::BetweenSegments;
}

// The Mender makes one header of the parts. Those of a source of files lie in one buffer.
bool Framer::header_may_start_again() const {
  constexpr int kMostRestarts = 4;
  return state_ == State::BetweenSegments && !on_probation() && open_.restarts < kMostRestarts &&
         !(sends_files() && buffer_ > open_.buffer);
}

// In a trailer of compressed data, SOI and a marker's prefix occur by chance once in 17 MB.
bool Framer::on_probation() const {
  return open_.traits.after_other_data && open_.segments < 2 && !open_.has_named_segment;
}

void Framer::on_marker(uint8_t code, uint64_t at) {
  constexpr size_t kMostSpareBytes = 32;
  after_soi_ = code == marker::kSoi;
  if (state_ != State::Outside && on_probation() && code != marker::kStuffing && !marker::is_restart(code) &&
      !(after_soi_ && open_.segments == 0) &&
      (!can_open_a_header(code) || open_.spare_bytes > kMostSpareBytes)) {
    state_ = State::Outside;
  }
  if (state_ == State::Outside) {
    after_other_data_ |= !after_soi_ && code != marker::kEoi && code != marker::kStuffing;
    return;
  }
  if (code == marker::kEoi && !open_.has_coding && header_may_start_again())
    return static_cast<void>(++open_.restarts);
  if (code == marker::kEoi) return close_picture(at + marker::kBytes, Ending::Eoi);
  if (code == marker::kStuffing || marker::is_restart(code) || after_soi_) return;
  const bool in_scan = state_ == State::Scan;
  if (in_scan && code != marker::kDnl && (open_.has_last_scan || !leads_to_scan(code)))
    open_.odd_in_later_buffer |= buffer_ > open_.buffer;
  const bool between_scans = leads_to_scan(code) || (marker::is_metadata(code) && !open_.has_last_scan);
  if (marker::stands_alone(code) || (in_scan && !between_scans)) return;
  segment_code_ = code;
  state_ = State::LengthHigh;
}

void Framer::on_length() {
  constexpr size_t kLengthBytes = 2;
  constexpr size_t kLongestTables = 2200;  // eight Huffman tables
  if (open_.has_scan && marker::is_metadata(segment_code_) &&
      payload_left_ >= kLengthBytes + kSegmentNameBytes) {
    bytes_after_name_ = payload_left_ - kLengthBytes - kSegmentNameBytes;
    payload_left_ = kLengthBytes + kSegmentNameBytes;
  }
  const bool believable =
      payload_left_ >= kLengthBytes && (!open_.has_scan || payload_left_ <= kLongestTables);
  payload_left_ = believable ? payload_left_ - kLengthBytes : 0;
  payload_.clear();
  state_ = State::Payload;
}

size_t Framer::read_payload(ByteSpan bytes) {
  const ByteSpan part = bytes.first(std::min(bytes.size(), payload_left_));
  payload_.insert(payload_.end(), part.begin(), part.end());
  payload_left_ -= part.size();
  return part.size();
}

void Framer::end_segment() {
  constexpr size_t kFrameFields = 6;
  if (const size_t rest = std::exchange(bytes_after_name_, 0); rest > 0) {
    payload_left_ = names_its_kind(segment_code_, payload_) ? rest : 0;
    if (payload_left_ > 0) return;
    read_again(payload_.size());
  }
  const std::string_view text = as_text(payload_);
  Traits& traits = open_.traits;
  if (segment_code_ == marker::kApp0 && text.size() > 4 && text.starts_with("AVI1")) {
    open_.is_field = text[4] != 0;
  } else if (segment_code_ == marker::kApp1 || segment_code_ == marker::kApp2) {
    traits.companions.read_segment(payload_);
    traits.has_exif |= text.starts_with("Exif\0"sv);
    traits.is_photo |= traits.has_exif || text.starts_with("http://ns.adobe.com/");
  } else if (marker::is_start_of_frame(segment_code_) && text.size() >= kFrameFields) {
    traits.height = big_endian16(payload_, 1);
    traits.width = big_endian16(payload_, 3);
    open_.sequential_components = marker::is_progressive(segment_code_) ? 0 : payload_[5];
  } else if (segment_code_ == marker::kSos) {
    open_.has_scan = true;
    open_.has_last_scan = !text.empty() && payload_[0] == open_.sequential_components;
  }
  open_.has_coding |= !marker::is_metadata(segment_code_);
  open_.has_named_segment |= names_its_kind(segment_code_, payload_);
  state_ = open_.has_scan ? State::Scan : State::AfterPayload;
  if (open_.has_scan) ++open_.segments;
  payload_left_ = bytes_ahead_ = marker::kBytes;
}

// The payload has the bytes after it by now: two, and more if those are no marker.
void Framer::check_segment_end() {
  constexpr size_t kLookAhead = 64;
  if (!starts_with_marker(ByteSpan(payload_).last(bytes_ahead_))) {
    if (bytes_ahead_ < kLookAhead && last_picture_run(payload_)) {
      payload_left_ = kLookAhead - std::exchange(bytes_ahead_, kLookAhead);
      return;
    }
    if (give_back_swallowed(false)) return;
    open_.odd_in_later_buffer |= buffer_ > open_.buffer;
  }
  ++open_.segments;
  state_ = State::BetweenSegments;
  read_again(bytes_ahead_);
}

// The allowance keeps the work linear in a stream of nothing but broken segments.
bool Framer::give_back_swallowed(bool at_the_end) {
  constexpr uint64_t kAllowance = 1 << 20;
  if (bytes_given_back_ > position_ + kAllowance || (sends_files() && source_ == Source::FileABuffer))
    return false;
  const std::optional<PictureRun> run = last_picture_run(
      at_the_end ? payload_ : ByteSpan(payload_).first(payload_.size() - bytes_ahead_ + marker::kBytes));
  if (run && !at_the_end && header_goes_on_after(ByteSpan(payload_).subspan(run->begin))) return false;
  if (!run || (at_the_end ? !ends_with_eoi(payload_) : !run->ends_inside_a_picture)) return false;
  bytes_given_back_ += payload_.size() - run->begin;
  read_again(payload_.size() - run->begin);
  close_picture(position_, Ending::BrokenOff);
  return true;
}

void Framer::read_again(size_t count) {
  unread_.insert(unread_.end(), payload_.rbegin(), payload_.rbegin() + static_cast<ptrdiff_t>(count));
  position_ -= count;
}

}  // namespace cudaimage::jpeg
