#include "plugin/elements/jpegdec/decode_frame.hpp"

#include "kernels/color/bars.hpp"
#include "plugin/gst/file_metas.hpp"

namespace cudaimage::plugin {
namespace {

// A field goes through a picture of its own: with 4:2:0 and an odd height, it has one chroma row more than
// its share of the frame.
struct DecodedField : Scratch {
  using Scratch::Scratch;
};

jpeg::DecodeReport weave_fields(const CodedFrame& coded, const ImageView& frame,
                                const jpeg::DecodeSettings& options, StreamLease& lease) {
  Workspace& workspace = lease.workspace();
  Scratch& scratch = workspace.state<DecodedField>();
  jpeg::DecodeReport total;
  for (int field = 0; field < 2; ++field) {
    const CodedFrame::Picture& picture = coded.pictures[field];
    const Field place = (field == 0) == coded.bottom_field_first ? Field::Bottom : Field::Top;
    const ImageView decoded =
        scratch.reserve_picture(frame.format, frame.width, picture.header.height, frame.colorimetry);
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

FrameDecoding::FrameDecoding(const CodedFrame& coded, jpeg::DecodeSettings options, const Outlet& outlet)
    : coded_(coded), turn_(options.turn), lease_(outlet.device) {
  const Context::Scope scope(lease_.device()->context());
  const ImageView& frame = output_.emplace(outlet, lease_).view();
  try {
    if (coded.pictures.size() == 1) {
      const auto& [file, header] = coded.pictures[0];
      options.file_memory = file.memory;
      jpeg::start_decode({&header, file.bytes, frame, options, [this](auto&&...) { output_->close(lease_); }},
                         lease_.workspace());
    } else {
      if (coded.pictures.empty()) fill_grey(frame, lease_.workspace());
      if (!coded.pictures.empty()) report_ = weave_fields(coded, frame, options, lease_);
      output_->close(lease_);
    }
  } catch (const std::exception&) {
    lease_.stream().finish();  // before the output goes
    throw;
  }
  lease_.end().record();
}

// Returns false if more work is queued.
bool FrameDecoding::take_report() {
  const Context::Scope scope(lease_.device()->context());
  try {
    const std::optional<jpeg::DecodeReport> report = jpeg::finish_decode(lease_.idle_workspace());
    if (report) report_ = *report;
    if (!report) lease_.stream().submit_deferred();
    return report.has_value();
  } catch (const std::exception&) {
    lease_.stream().finish();
    throw;
  }
}

DecodedFrame FrameDecoding::finish(Waiting waiting) {
  do lease_.wait(waiting);
  while (coded_.pictures.size() == 1 && !take_report());
  DecodedFrame decoded{output_->take(), report_};
  if (coded_.pictures.size() == 2 && !coded_.bottom_field_first)
    GST_BUFFER_FLAG_SET(decoded.buffer.get(), GST_VIDEO_BUFFER_FLAG_TFF);
  if (!coded_.pictures.empty()) attach_file_metadata(decoded.buffer.get(), coded_.pictures[0].header, turn_);
  return decoded;
}

}  // namespace cudaimage::plugin
