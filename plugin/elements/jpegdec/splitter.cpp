#include "plugin/elements/jpegdec/splitter.hpp"

#include <utility>

#include "plugin/gst/metas.hpp"

namespace cudaimage::plugin {
namespace {

constexpr const char* kNoPicture = "not a JPEG: there is no start-of-image marker";

BufferPtr stamp_of(GstBuffer* buffer) {
  BufferPtr stamp(gst_buffer_new());
  copy_timing_and_flags(buffer, stamp.get());
  for_each_content_meta(buffer, [&](GstMeta* meta) { copy_meta(meta, buffer, stamp.get()); });
  GST_BUFFER_FLAG_UNSET(stamp.get(), GST_BUFFER_FLAG_DELTA_UNIT);  // every JPEG frame is a key frame
  return stamp;
}

CodedFrame read_picture(BufferPtr bytes, uint64_t max_pixels) {
  CodedFrame frame{stamp_of(bytes.get()), {}, {}};
  try {
    jpeg::Header header = jpeg::read_header(BufferMap(bytes.get(), GST_MAP_READ).bytes(), max_pixels);
    frame.pictures.push_back({std::move(bytes), std::move(header)});
  } catch (const jpeg::UnusableFile& fault) {
    frame.fault = fault.what();
  }
  return frame;
}

}  // namespace

void Splitter::reset() {
  gst_adapter_clear(adapter_.get());
  framer_.emplace(jpeg::kMaxFileBytes);
  adapter_position_ = 0;
  stamped_buffer_.reset();
  first_field_.reset();
  ready_.clear();
}

std::vector<CodedFrame> Splitter::push(BufferPtr buffer, uint64_t max_pixels) {
  for (uint8_t byte = 0, at = 0;
       first_bytes_.size() < 2 && gst_buffer_extract(buffer.get(), at, &byte, 1) == 1; ++at) {
    first_bytes_.push_back(byte);
  }
  const bool stamped = GST_BUFFER_PTS_IS_VALID(buffer.get()) || GST_BUFFER_DTS_IS_VALID(buffer.get());
  if (source.parsed || (source.timed && stamped)) {
    add_whole_frame(buffer.get(), max_pixels);
  } else {
    add_bytes(buffer.get(), max_pixels);
    if (!first_field_says_so_) release_field();
  }
  return take_ready();
}

void Splitter::add_bytes(GstBuffer* buffer, uint64_t max_pixels) {
  const BufferMap map(buffer, GST_MAP_READ);
  if (!map.bytes().empty()) gst_adapter_push(adapter_.get(), gst_buffer_ref(buffer));
  add_pieces(framer_->push(map.bytes()), max_pixels);
}

// Such a buffer is exactly one input, whatever it holds.
void Splitter::add_whole_frame(GstBuffer* buffer, uint64_t max_pixels) {
  end_input(max_pixels);
  // The decoder finds a picture's end itself, so only an odd buffer is worth a pass over its bytes.
  CodedFrame frame = read_picture(share(buffer), max_pixels);
  if (!frame.pictures.empty() && !is_half_height(frame)) return ready_.push_back(std::move(frame));
  const size_t earlier = ready_.size();
  add_bytes(buffer, max_pixels);
  end_input(max_pixels);
  if (ready_.size() == earlier) ready_.push_back({nullptr, {}, kNoPicture});
  ready_.resize(earlier + 1);
  ready_.back().stamp = std::move(frame.stamp);
}

void Splitter::end_input(uint64_t max_pixels) {
  add_pieces(framer_->finish(), max_pixels);
  release_field();
}

std::vector<CodedFrame> Splitter::finish(uint64_t max_pixels) {
  end_input(max_pixels);
  return take_ready();
}

std::vector<CodedFrame> Splitter::take_ready() {
  for (CodedFrame& frame : ready_) frame.index = next_index_++;
  return std::exchange(ready_, {});
}

void Splitter::add_pieces(std::span<const jpeg::Piece> pieces, uint64_t max_pixels) {
  for (const jpeg::Piece& piece : pieces) {
    CodedFrame frame = cut_out(piece, max_pixels);
    if (first_field_ && is_half_height(frame)) {
      first_field_->pictures.push_back(std::move(frame.pictures[0]));
      release_field();
      continue;
    }
    release_field();
    if (is_half_height(frame)) {
      first_field_ = std::move(frame);
      first_field_says_so_ = piece.is_field;
    } else {
      ready_.push_back(std::move(frame));
    }
  }
  skip_to(framer_->needed_from());
}

bool Splitter::is_half_height(const CodedFrame& frame) const {
  if (frame.pictures.empty()) return false;
  const jpeg::Header& header = frame.pictures[0].header;
  return header.width == source.width && header.height < source.height &&
         source.height <= 2 * header.height + 1 &&
         (!first_field_ || first_field_->pictures[0].header.height - header.height == 0 ||
          first_field_->pictures[0].header.height - header.height == 1);
}

void Splitter::release_field() {
  if (first_field_) ready_.push_back(*std::exchange(first_field_, std::nullopt));
}

void Splitter::skip_to(uint64_t position) {
  if (position <= adapter_position_) return;
  gst_adapter_flush(adapter_.get(), position - adapter_position_);
  adapter_position_ = position;
}

// A buffer's time goes to the first input that begins in it. Junk lies before its place in the stream.
GstClockTime Splitter::take_time(bool for_junk) {
  guint64 distance = 0;
  GstClockTime time = gst_adapter_prev_pts(adapter_.get(), &distance);
  if (!GST_CLOCK_TIME_IS_VALID(time))
    time = gst_adapter_prev_dts(adapter_.get(), &distance);  // a file's first buffer
  if (for_junk && distance == 0) return GST_CLOCK_TIME_NONE;
  const uint64_t buffer = adapter_position_ - distance;
  return std::exchange(stamped_buffer_, buffer) != buffer ? time : GST_CLOCK_TIME_NONE;
}

CodedFrame Splitter::cut_out(const jpeg::Piece& piece, uint64_t max_pixels) {
  skip_to(piece.begin);
  const GstClockTime time = take_time(piece.kind != jpeg::Piece::Kind::Picture);
  if (piece.kind != jpeg::Piece::Kind::Picture) {
    const bool junk = piece.kind == jpeg::Piece::Kind::Junk;
    CodedFrame frame{BufferPtr(gst_buffer_new()),
                     {},
                     junk ? kNoPicture : "the frame is over the limit of 512 MiB of JPEG"};
    GST_BUFFER_PTS(frame.stamp.get()) = time;
    return frame;
  }
  BufferPtr bytes(gst_adapter_take_buffer(adapter_.get(), piece.end - piece.begin));
  adapter_position_ = piece.end;

  CodedFrame frame = read_picture(std::move(bytes), max_pixels);
  GST_BUFFER_PTS(frame.stamp.get()) = time;
  GST_BUFFER_DTS(frame.stamp.get()) = GST_CLOCK_TIME_NONE;
  return frame;
}

}  // namespace cudaimage::plugin
