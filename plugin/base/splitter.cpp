#include "plugin/base/splitter.hpp"

#include <algorithm>
#include <utility>

#include "engine/runtime/shared_device.hpp"
#include "kernels/jpeg/previews/likeness.hpp"
#include "plugin/gst/file_metas.hpp"
#include "plugin/gst/metas.hpp"

namespace cudaimage::plugin {
namespace {

constexpr const char* kNoPicture = "not a JPEG: there is no start-of-image marker";

BufferPtr stamp_of(GstBuffer* buffer) {
  BufferPtr stamp(gst_buffer_new());
  copy_timing_and_flags(buffer, stamp.get());
  for_each_content_meta(buffer, [&](GstMeta* meta) { copy_meta(meta, buffer, stamp.get()); });
  GST_BUFFER_FLAG_UNSET(stamp.get(), GST_BUFFER_FLAG_DELTA_UNIT);  // every JPEG frame is a key frame
  remove_file_metadata(stamp.get());  // an earlier file's, which an encoder has passed on
  return stamp;
}

// multifilesrc counts its position in buffers. A source that knows its size in bytes has one file, unless it
// is appsrc, whose buffers may be anything.
jpeg::Framer::Source kind_of_source(GstPad* sink_pad) {
  gint64 amount = 0;
  if (gst_pad_peer_query_position(sink_pad, GST_FORMAT_BUFFERS, &amount))
    return jpeg::Framer::Source::FileABuffer;
  const bool sized = gst_pad_peer_query_duration(sink_pad, GST_FORMAT_BYTES, &amount) && amount > 0;
  const QueryPtr query(gst_query_new_uri());
  gchar* uri = nullptr;
  if (gst_pad_peer_query(sink_pad, query.get())) gst_query_parse_uri(query.get(), &uri);
  const std::string location = take_string(uri);
  return sized && !location.empty() && !location.starts_with("appsrc:") ? jpeg::Framer::Source::OneFile
                                                                        : jpeg::Framer::Source::Unknown;
}

}  // namespace

void Splitter::take_segment(const GstSegment& segment, GstPad* sink_pad) {
  source.timed = segment.format == GST_FORMAT_TIME;
  source.kind = segment.format == GST_FORMAT_BYTES ? kind_of_source(sink_pad) : jpeg::Framer::Source::Unknown;
}

bool Splitter::reads_files(GstPad* sink_pad) {
  return kind_of_source(sink_pad) != jpeg::Framer::Source::Unknown;
}

// Nothing for a file that holds only tables.
std::optional<CodedFrame> Splitter::read_picture(CodedBytes file, BufferPtr stamp, uint64_t max_pixels) {
  jpeg::Mender::Result mended = mender_.mend(file.bytes);
  if (mended.only_tables) return std::nullopt;
  if (!mended.file.empty()) file = CodedBytes::of(std::move(mended.file));
  CodedFrame frame{std::move(stamp), {}, {}};
  try {
    jpeg::Header header = jpeg::read_header(file.bytes, max_pixels);
    frame.pictures.push_back({std::move(file), std::move(header)});
  } catch (const UnusableFile& fault) {
    frame.fault = fault.what();
  }
  return frame;
}

void Splitter::reset() {
  gatherer_.reset();
  framer_.emplace(jpeg::kMaxFileBytes);
  times_.clear();
  previews_ = {};
  photo_.reset();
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
  CodedBytes bytes = CodedBytes::of(buffer);
  framer_->set_source(source.kind);
  const std::span<const jpeg::Piece> pieces = framer_->push(bytes.bytes);
  const GstClockTime time =
      GST_BUFFER_PTS_IS_VALID(buffer) ? buffer->pts : buffer->dts;  // a file's first buffer
  if (GST_CLOCK_TIME_IS_VALID(time) && !bytes.bytes.empty())
    times_.push_back({gatherer_.buffer_begin(), time});
  gatherer_.begin_buffer(std::move(bytes));
  add_pieces(pieces, buffer, max_pixels);
}

// Such a buffer is exactly one input, whatever it holds.
void Splitter::add_whole_frame(GstBuffer* buffer, uint64_t max_pixels) {
  end_input(max_pixels);
  // The decoder finds a picture's end itself, so only an odd buffer is worth a pass over its bytes.
  std::optional<CodedFrame> frame = read_picture(CodedBytes::of(buffer), stamp_of(buffer), max_pixels);
  if (frame && !frame->pictures.empty() && !is_half_height(*frame))
    return ready_.push_back(std::move(*frame));
  const size_t earlier = ready_.size();
  add_bytes(buffer, max_pixels);
  end_input(max_pixels);
  if (ready_.size() == earlier) {
    ready_.push_back({nullptr, {}, frame ? kNoPicture : "it holds only tables, and no picture"});
    ready_.back().only_tables = !frame;
  }
  // A header that broke off gives way to the picture after it.
  while (ready_.size() > earlier + 1 && ready_[earlier].lacks_a_scan && !ready_[earlier + 1].pictures.empty())
    ready_.erase(ready_.begin() + static_cast<ptrdiff_t>(earlier));
  ready_.resize(earlier + 1);
  ready_.back().stamp = stamp_of(buffer);
}

void Splitter::end_input(uint64_t max_pixels) {
  add_pieces(framer_->finish(), nullptr, max_pixels);
  previews_.finish();
  photo_.reset();
  release_field();
}

std::vector<CodedFrame> Splitter::finish(uint64_t max_pixels) {
  end_input(max_pixels);
  return take_ready();
}

std::vector<CodedFrame> Splitter::take_ready() {
  if (const std::string warning = previews_.take_warning(); !warning.empty())
    reporter_.warn(GST_STREAM_ERROR_DEMUX, warning);
  for (CodedFrame& frame : ready_) frame.index = next_index_++;
  return std::exchange(ready_, {});
}

void Splitter::add_pieces(std::span<const jpeg::Piece> pieces, GstBuffer* buffer, uint64_t max_pixels) {
  for (const jpeg::Piece& piece : pieces) {
    std::optional<CodedFrame> frame = cut_out(piece, buffer, max_pixels);
    if (!frame) continue;
    frame->lacks_a_scan = !piece.has_scan;
    frame->follows_binary_data = piece.follows_binary_data;
    const bool may_be_a_preview = frame->may_be_a_preview = piece.role == jpeg::Role::PossiblePreview;
    if (!may_be_a_preview) photo_.reset();
    if (!may_be_a_preview && !frame->pictures.empty() &&
        (&piece != &pieces.back() || framer_->expects_previews()))
      photo_ = frame->pictures[0];
    const jpeg::Likeness likeness = may_be_a_preview ? likeness_to_photo(*frame) : jpeg::Likeness::Other;
    for (CodedFrame& sure : previews_.take(std::move(*frame), piece.role, likeness))
      add_frame(std::move(sure), piece.is_field);
  }
  const uint64_t needed_from = framer_->needed_from();
  if (needed_from >= gatherer_.buffer_begin() && needed_from < framer_->position())
    open_stamp_ = stamp_of(buffer);
  gatherer_.end_buffer(needed_from);
  forget_times_before(needed_from);
}

jpeg::Likeness Splitter::likeness_to_photo(const CodedFrame& frame) {
  if (!photo_ || frame.pictures.empty()) return jpeg::Likeness::Other;
  const Context::Scope scope(device_->context());
  const CodedFrame::Picture& picture = frame.pictures[0];
  return jpeg::likeness_of({photo_->header, photo_->file.bytes}, {picture.header, picture.file.bytes},
                           StreamLease(device_).workspace());
}

void Splitter::add_frame(CodedFrame frame, bool says_field) {
  if (first_field_ && is_half_height(frame)) {
    // Of unequal fields the longer is the top one.
    first_field_->bottom_field_first = source.bottom_field_first && first_field_->pictures[0].header.height ==
                                                                        frame.pictures[0].header.height;
    first_field_->woven_height =
        std::min(source.height, first_field_->pictures[0].header.height + frame.pictures[0].header.height);
    first_field_->pictures.push_back(std::move(frame.pictures[0]));
    return release_field();
  }
  release_field();
  if (!is_half_height(frame)) return ready_.push_back(std::move(frame));
  first_field_ = std::move(frame);
  first_field_says_so_ = says_field;
}

// A field may be rounded up to whole MCUs. Any other height under the caps' is a whole frame's.
bool Splitter::is_half_height(const CodedFrame& frame) const {
  constexpr int kTallestMcu = 16;
  if (frame.pictures.empty()) return false;
  const jpeg::Header& header = frame.pictures[0].header;
  const int half = source.height / 2;
  return header.width == source.width && header.height >= half &&
         header.height <= round_up(half + 1, kTallestMcu) &&
         4 * int64_t{header.height} < 3 * int64_t{source.height} &&
         (!first_field_ || first_field_->pictures[0].header.height - header.height == 0 ||
          first_field_->pictures[0].header.height - header.height == 1);
}

void Splitter::release_field() {
  if (first_field_) ready_.push_back(*std::exchange(first_field_, std::nullopt));
}

// A later picture begins at `position`, or within the last two bytes.
void Splitter::forget_times_before(uint64_t position) {
  constexpr size_t kLatestKept = 3;
  while (times_.size() > 1 && times_[1].position <= position) times_.pop_front();
  if (times_.size() > 1 + kLatestKept) times_.erase(times_.begin() + 1);
}

// A buffer's time goes to the first input that begins in it. Junk lies before its place in the stream.
GstClockTime Splitter::take_time(const jpeg::Piece& piece) {
  const auto after = std::ranges::upper_bound(times_, piece.begin, {}, &Time::position);
  if (after == times_.begin()) return GST_CLOCK_TIME_NONE;
  Time& latest = *std::prev(after);
  if (piece.kind != jpeg::Piece::Kind::Picture && latest.position == piece.begin) return GST_CLOCK_TIME_NONE;
  return std::exchange(latest.time, GST_CLOCK_TIME_NONE);
}

std::optional<CodedFrame> Splitter::cut_out(const jpeg::Piece& piece, GstBuffer* buffer,
                                            uint64_t max_pixels) {
  const GstClockTime time = take_time(piece);
  if (piece.kind != jpeg::Piece::Kind::Picture) {
    const bool junk = piece.kind == jpeg::Piece::Kind::Junk;
    CodedFrame frame{BufferPtr(gst_buffer_new()),
                     {},
                     junk ? kNoPicture : "the frame is over the limit of 512 MiB of JPEG"};
    GST_BUFFER_PTS(frame.stamp.get()) = time;
    return frame;
  }
  const bool in_buffer = piece.begin >= gatherer_.buffer_begin();
  const bool fills_buffer = in_buffer && piece.end - piece.begin == gst_buffer_get_size(buffer);
  BufferPtr stamp = stamp_of(in_buffer ? buffer : open_stamp_.get());
  if (!fills_buffer) GST_BUFFER_DURATION(stamp.get()) = GST_CLOCK_TIME_NONE;
  GST_BUFFER_PTS(stamp.get()) = time;
  GST_BUFFER_DTS(stamp.get()) = GST_CLOCK_TIME_NONE;
  return read_picture(gatherer_.take(piece.begin, piece.end), std::move(stamp), max_pixels);
}

}  // namespace cudaimage::plugin
