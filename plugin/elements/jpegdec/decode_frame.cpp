#include "plugin/elements/jpegdec/decode_frame.hpp"

#include "plugin/gst/metas.hpp"

namespace cudaimage::plugin {
namespace {

void start_picture(const CodedFrame::Picture& picture, const ImageView& output, jpeg::Orientation turn,
                   Lane& lane) {
  lane.stream().hold(picture.file.owner);
  jpeg::start_decode(picture.header, picture.file.bytes, output, turn, lane.workspace(), picture.file.memory);
}

// A field goes through a picture of its own: with 4:2:0 and an odd height, it has one chroma row more than
// its share of the frame.
struct DecodedField : Scratch {
  using Scratch::Scratch;
};

jpeg::DecodeReport weave_fields(const CodedFrame& coded, const ImageView& frame, Lane& lane) {
  Workspace& workspace = lane.workspace();
  Scratch& scratch = workspace.state<DecodedField>();
  jpeg::DecodeReport total;
  for (int field = 0; field < 2; ++field) {
    const CodedFrame::Picture& picture = coded.pictures[field];
    const Field place = (field == 0) == coded.bottom_field_first ? Field::Bottom : Field::Top;
    const ImageLayout layout = ImageLayout::aligned(frame.format, frame.width, picture.header.height);
    scratch.reserve(layout.size);
    const ImageView decoded = layout.view(scratch.data(), frame.colorimetry);
    start_picture(picture, decoded, jpeg::Orientation::Upright, lane);
    for (int plane = 0; plane < frame.info().plane_count; ++plane) {
      const ImageView target = frame.plane_bytes(plane).field(place);
      lane.stream().copy(target, decoded.plane_bytes(plane).crop({0, 0, target.width, target.height}));
    }
    lane.wait(Waiting::Thrifty);
    const jpeg::DecodeReport report = jpeg::finish_decode(workspace);
    if (total.damage.empty()) total.damage = report.damage;
    total.cpu_fallback |= report.cpu_fallback;
    total.quirks |= report.quirks;
  }
  return total;
}

void paint_grey(const ImageView& frame, Stream& stream) {
  constexpr uint8_t kGrey = 128, kOpaque = 255;
  const ComponentView alpha = frame.component(3);
  for (int plane = 0; plane < frame.info().plane_count; ++plane) {
    stream.fill(frame.planes[plane], kGrey, frame.row_bytes(plane), frame.rows(plane));
  }
  for (int y = 0; frame.info().component_count == 4 && y < frame.height; ++y) {
    stream.fill({alpha.at(0, y), alpha.step}, kOpaque, 1, frame.width);
  }
}

}  // namespace

FrameDecoding::FrameDecoding(const CodedFrame& coded, jpeg::Orientation turn, const Outlet& outlet)
    : coded_(coded), lane_(outlet.device) {
  const Context::Scope scope(outlet.device->context());
  const ImageView& frame = output_.emplace(outlet, lane_).view();
  if (coded.pictures.empty()) {
    paint_grey(frame, lane_.stream());
  } else if (coded.pictures.size() == 2) {
    report_ = weave_fields(coded, frame, lane_);
  } else {
    start_picture(coded.pictures[0], frame, turn, lane_);
  }
  output_->close(lane_);
  lane_.end().fix();
}

DecodedFrame FrameDecoding::finish(Waiting waiting) {
  lane_.wait(waiting);
  DecodedFrame decoded{output_->take(),
                       coded_.pictures.size() == 1 ? jpeg::finish_decode(lane_.results()) : report_};
  if (coded_.pictures.size() == 2 && !coded_.bottom_field_first)
    GST_BUFFER_FLAG_SET(decoded.buffer.get(), GST_VIDEO_BUFFER_FLAG_TFF);
  if (!coded_.pictures.empty())
    attach_file_metadata(decoded.buffer.get(), coded_.pictures[0].header.metadata);
  return decoded;
}

}  // namespace cudaimage::plugin
