#include "plugin/elements/jpegdec/fault_log.hpp"

#define GST_CAT_DEFAULT decoder_.category()

namespace cudaimage::plugin {

void FaultLog::reset() {
  bad_in_a_row_ = 0;
  logged_.reset();
  first_cause_.clear();
}

GstFlowReturn FaultLog::bad_frame(Outcome outcome, uint64_t index, GstClockTime timestamp,
                                  const std::string& cause) {
  GstElement* element = decoder_.element();
  const bool dropped = outcome == Outcome::Dropped;
  decoder_.report_bad_input(index, timestamp, cause, dropped);
  if (dropped && first_cause_.empty()) first_cause_ = cause;

  // The base class cannot count for us: every frame that it pushes, damaged or not, resets its count.
  const int max_errors = gst_video_decoder_get_max_errors(GST_VIDEO_DECODER(element));
  if (max_errors < 0 || ++bad_in_a_row_ <= max_errors) return GST_FLOW_OK;
  GST_ELEMENT_ERROR(
      element, STREAM, DECODE,
      ("More bad frames in a row than max-errors=%d allows. The last: %s", max_errors, cause.c_str()),
      (nullptr));
  return GST_FLOW_ERROR;
}

void FaultLog::note(jpeg::QuirkSet quirks) {
  const jpeg::QuirkSet fresh = quirks & ~logged_;
  logged_ |= quirks;
  for (size_t kind = 0; kind < fresh.size(); ++kind) {
    if (fresh[kind])
      GST_WARNING_OBJECT(decoder_.element(), "%s", jpeg::describe(static_cast<jpeg::Quirk>(kind)));
  }
}

}  // namespace cudaimage::plugin

#undef GST_CAT_DEFAULT
