#include "plugin/elements/jpegdec/decode_frame.hpp"

#include "kernels/color/bars.hpp"
#include "plugin/gst/file_metas.hpp"

namespace cudaimage::plugin {
namespace {

void start_picture(const CodedFrame::Picture& picture, const ImageView& output, jpeg::DecodeOptions options,
                   StreamLease& lease) {
  lease.stream().hold(picture.file.owner);
  options.file_memory = picture.file.memory;
  jpeg::start_decode(picture.header, picture.file.bytes, output, options, lease.workspace());
}

// A field goes through a picture of its own: with 4:2:0 and an odd height, it has one chroma row more than
// its share of the frame.
struct DecodedField : Scratch {
  using Scratch::Scratch;
};

jpeg::DecodeReport weave_fields(const CodedFrame& coded, const ImageView& frame,
                                const jpeg::DecodeOptions& options, StreamLease& lease) {
  Workspace& workspace = lease.workspace();
  Scratch& scratch = workspace.state<DecodedField>();
  jpeg::DecodeReport total;
  for (int field = 0; field < 2; ++field) {
    const CodedFrame::Picture& picture = coded.pictures[field];
    const Field place = (field == 0) == coded.bottom_field_first ? Field::Bottom : Field::Top;
    const ImageLayout layout = ImageLayout::aligned(frame.format, frame.width, picture.header.height);
    scratch.reserve(layout.size);
    const ImageView decoded = layout.view(scratch.data(), frame.colorimetry);
    const jpeg::DecodeReport report =
        jpeg::decode(picture.header, picture.file.bytes, decoded, options, workspace);
    for (int plane = 0; plane < frame.info().plane_count; ++plane) {
      const ImageView target = frame.plane_bytes(plane).field(place);
      lease.stream().copy(target, decoded.plane_bytes(plane).crop({0, 0, target.width, target.height}));
    }
    if (total.damage.empty()) total.damage = report.damage;
    total.cpu_fallback |= report.cpu_fallback;
    total.leftover = std::max(total.leftover, report.leftover);
    total.quirks |= report.quirks;
  }
  return total;
}

}  // namespace

FrameDecoding::FrameDecoding(const CodedFrame& coded, jpeg::DecodeOptions options, const Outlet& outlet)
    : coded_(coded), options_(options), outlet_(outlet), lease_(outlet.device) {
  start();
}

void FrameDecoding::start() {
  const Context::Scope scope(outlet_.device->context());
  const ImageView& frame = output_.emplace(outlet_, lease_).view();
  try {
    if (coded_.pictures.empty()) {
      fill_grey(frame, lease_.workspace());
    } else if (coded_.pictures.size() == 2) {
      report_ = weave_fields(coded_, frame, options_, lease_);
    } else {
      start_picture(coded_.pictures[0], frame, options_, lease_);
    }
  } catch (const std::exception&) {
    lease_.stream().finish();  // before the output goes
    throw;
  }
  output_->close(lease_);
  lease_.end().record();
}

DecodedFrame FrameDecoding::finish(Waiting waiting) {
  for (lease_.wait(waiting); coded_.pictures.size() == 1; lease_.wait(waiting)) {
    report_ = jpeg::finish_decode(lease_.results());
    if (!report_.next_attempt) break;
    options_.attempt = *report_.next_attempt;
    start();
  }
  DecodedFrame decoded{output_->take(), report_};
  if (coded_.pictures.size() == 2 && !coded_.bottom_field_first)
    GST_BUFFER_FLAG_SET(decoded.buffer.get(), GST_VIDEO_BUFFER_FLAG_TFF);
  if (!coded_.pictures.empty())
    attach_file_metadata(decoded.buffer.get(), coded_.pictures[0].header, options_.turn);
  return decoded;
}

}  // namespace cudaimage::plugin
