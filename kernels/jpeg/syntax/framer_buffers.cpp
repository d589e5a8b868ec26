// What the Framer reads into the places where its stream is cut.
#include <algorithm>
#include <utility>

#include "kernels/jpeg/syntax/framer.hpp"
#include "kernels/jpeg/syntax/marker_search.hpp"
#include "kernels/jpeg/syntax/markers.hpp"

namespace cudaimage::jpeg {

bool Framer::sends_files() const {
  if (source_ == Source::FileABuffer) return !cuts_good_pictures_;
  return source_ == Source::Unknown && framing_ == Framing::FrameABuffer;
}

bool Framer::begins_a_file(ByteSpan buffer) const {
  if (source_ == Source::OneFile || !starts_with_soi(buffer)) return false;
  if (sends_files()) return true;
  if (state_ == State::Outside || !starts_with_marker(buffer.subspan(2))) return false;
  if (state_ != State::Payload || !marker::is_metadata(segment_code_)) return true;
  // Inside metadata an SOI is a thumbnail's, unless the buffer is a whole file and does not fit the segment.
  return ends_with_eoi(buffer) && payload_left_ != buffer.size() &&
         !starts_with_marker(buffer.subspan(std::min(payload_left_, buffer.size())));
}

void Framer::start_buffer(ByteSpan buffer) {
  if (state_ != State::Outside && open_.buffer == buffer_) open_.buffer_end = position_;
  if (counted_buffer_ == buffer_) may_be_in_trailer_ = picture_count_ == 1 && last_end_ < position_;
  if (begins_a_file(buffer) || (state_ == State::Outside && source_ == Source::FileABuffer && sends_files() &&
                                !after_prefix_ && !after_soi_)) {
    if (state_ != State::Outside)
      close_picture(position_, ends_with_eoi(buffer) ? Ending::BeforeAFile : Ending::BrokenOff);
    after_prefix_ = after_soi_ = after_other_data_ = after_binary_data_ = false;
    sequence_ = {};
  }
  ++buffer_;
  buffer_begin_ = position_;
}

void Framer::close_picture(uint64_t end, Ending ending) {
  state_ = State::Outside;
  bytes_after_name_ = 0;
  if (on_probation()) return;
  after_other_data_ = after_binary_data_ = false;
  const bool is_sound = ending == Ending::Eoi && open_.has_scan && !open_.odd_in_later_buffer;
  const bool spans_buffers = buffer_ > open_.buffer && open_.buffer_end <= end;
  // From a source of files, the buffers that seemed to go on with a broken picture are bad files of their
  // own.
  const bool holds_files = spans_buffers && !is_sound && open_.starts_buffer && source_ != Source::OneFile &&
                           (sends_files() || ending == Ending::BeforeAFile);
  cuts_good_pictures_ |= spans_buffers && is_sound;
  if (holds_files) end = open_.buffer_end;
  const bool has_own_buffer = open_.starts_buffer && (!spans_buffers || holds_files);

  const Role role = sequence_.judge(std::move(open_.traits), end - open_.begin);
  const int64_t buffers_before = open_.buffer - std::exchange(counted_buffer_, buffer_) - 1;
  last_end_ = end;
  if (role == Role::Companion) return;
  // Buffers between two frames that each had their own were frames too. Elsewhere they are padding.
  if (source_ == Source::Unknown ? has_own_buffer && framing_ != Framing::Cut : sends_files())
    add_junk(buffers_before, open_.begin);
  pieces_.push_back(end - open_.begin > max_picture_bytes_
                        ? Piece{Piece::Kind::Oversized, end, end}
                        : Piece{Piece::Kind::Picture, open_.begin, end, open_.is_field, role, open_.has_scan,
                                open_.follows_binary_data});
  if (holds_files) add_junk(buffer_ - open_.buffer, end);
  if (role == Role::PossiblePreview) return;
  const bool second_field = framing_ == Framing::FrameABuffer && !spans_buffers && open_.is_field;
  framing_ = has_own_buffer || second_field ? Framing::FrameABuffer : Framing::Cut;
  ++picture_count_;
}

void Framer::add_junk(int64_t count, uint64_t at) {
  pieces_.insert(pieces_.end(), std::max<int64_t>(count, 0), {Piece::Kind::Junk, at, at});
}

}  // namespace cudaimage::jpeg
