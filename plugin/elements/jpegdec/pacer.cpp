#include "plugin/elements/jpegdec/pacer.hpp"

#include <algorithm>
#include <utility>

namespace cudaimage::plugin {

void Pacer::set_rate(Fraction most) {
  if (most.numerator == most_.numerator && most.denominator == most_.denominator) return;
  most_ = most;
  paced_.reset();
  ticks_.set_period(limits() ? gst_util_uint64_scale_int(GST_SECOND, most.denominator, most.numerator) : 0);
  if (!limits()) restart();
}

bool Pacer::admits(BufferPtr& stamp, GstClockTime timestamp, bool backwards) {
  const auto time = static_cast<int64_t>(timestamp);
  if (!ticks_.is_due(backwards ? -time : time)) {
    skipped_discont_ |= GST_BUFFER_IS_DISCONT(stamp.get());
    return false;
  }
  stamp.reset(gst_buffer_make_writable(stamp.release()));
  stamp->pts = timestamp;
  if (GST_BUFFER_DURATION_IS_VALID(stamp.get()))
    stamp->duration = std::max<GstClockTime>(stamp->duration, ticks_.period());
  if (std::exchange(skipped_discont_, false)) GST_BUFFER_FLAG_SET(stamp.get(), GST_BUFFER_FLAG_DISCONT);
  return true;
}

GstCaps* Pacer::paced(GstCaps* input_caps) {
  if (!limits()) return input_caps;
  if (paced_ && paced_for_.get() == input_caps) return paced_.get();
  paced_for_ = input_caps ? share(input_caps) : nullptr;
  paced_.reset(input_caps ? gst_caps_copy(input_caps) : gst_caps_new_empty_simple("image/jpeg"));
  GstStructure* structure = gst_caps_get_structure(paced_.get(), 0);
  const Fraction own = fraction_field(structure, "framerate").value_or(Fraction{});
  if (own.numerator <= 0 || own.value() > most_.value()) set_field(structure, "framerate", most_);
  return paced_.get();
}

}  // namespace cudaimage::plugin
