#include "plugin/elements/jpegenc/jpeg_caps.hpp"

#include <gst/video/video.h>

#include <algorithm>

#include "plugin/gst/negotiation_error.hpp"

namespace cudaimage::plugin {
namespace {

struct Sampling {
  Subsampling value;
  const char* name;
};

// In order of preference, where downstream refuses the input's own.
constexpr std::array<Sampling, 5> kSamplings = {{{Subsampling::Yuv420, "YCbCr-4:2:0"},
                                                 {Subsampling::Yuv422, "YCbCr-4:2:2"},
                                                 {Subsampling::Yuv444, "YCbCr-4:4:4"},
                                                 {Subsampling::Yuv411, "YCbCr-4:1:1"},
                                                 {Subsampling::Grey, "GRAYSCALE"}}};

JpegCaps caps_for(Subsampling subsampling, bool progressive) {
  const char* sampling = std::ranges::find(kSamplings, subsampling, &Sampling::value)->name;
  const char* colorspace = subsampling == Subsampling::Grey ? "GRAY" : "sYUV";
  return {subsampling, CapsPtr(gst_caps_new_simple("image/jpeg", "parsed", G_TYPE_BOOLEAN, TRUE,   //
                                                   "sof-marker", G_TYPE_INT, progressive ? 2 : 0,  //
                                                   "colorspace", G_TYPE_STRING, colorspace,        //
                                                   "sampling", G_TYPE_STRING, sampling, nullptr))};
}

}  // namespace

// Any size, so that one that is too large gets an error of its own.
CapsPtr jpeg_template_caps() {
  std::string samplings;
  for (const Sampling& sampling : kSamplings)
    samplings += std::string(samplings.empty() ? "" : ",") + sampling.name;
  const std::string text =
      "image/jpeg,parsed=true,sof-marker={0,2},colorspace={sYUV,GRAY},sampling={" + samplings +
      "},width=" GST_VIDEO_SIZE_RANGE ",height=" GST_VIDEO_SIZE_RANGE ",framerate=" GST_VIDEO_FPS_RANGE;
  CapsPtr caps(gst_caps_from_string(text.c_str()));
  GST_MINI_OBJECT_FLAG_SET(caps.get(), GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED);
  return caps;
}

JpegCaps choose_jpeg_caps(GstCaps* downstream, Format input, const EncodeOptions& settings, bool for_rtp) {
  const auto is_taken = [&](const JpegCaps& offer) {
    return gst_caps_can_intersect(offer.caps.get(), downstream);
  };
  const bool automatic = settings.subsampling == Subsampling::Auto;
  Subsampling natural = jpeg::natural_subsampling(input);
  if (for_rtp && natural != Subsampling::Yuv422) natural = Subsampling::Yuv420;
  JpegCaps wanted = caps_for(automatic ? natural : settings.subsampling, settings.progressive);
  const auto with_taken = [&](JpegCaps& offer) {
    offer.taken.reset(gst_caps_intersect_full(downstream, offer.caps.get(), GST_CAPS_INTERSECT_FIRST));
    return std::move(offer);
  };
  if (is_taken(wanted)) return with_taken(wanted);
  for (const Sampling& sampling : kSamplings) {
    JpegCaps other = caps_for(sampling.value, settings.progressive);
    if (automatic && is_taken(other)) return with_taken(other);
  }
  throw NegotiationError("The subsampling and progressive properties give " + to_string(wanted.caps.get()) +
                         ", but downstream takes only " + to_string(downstream));
}

void follow_listed_colorimetry(GstVideoColorimetry& colorimetry, GstCaps* taken) {
  const std::string name = take_string(gst_video_colorimetry_to_string(&colorimetry));
  if (name.empty()) return;
  const CapsPtr own(gst_caps_new_simple("image/jpeg", "colorimetry", G_TYPE_STRING, name.c_str(), nullptr));
  if (gst_caps_can_intersect(own.get(), taken)) return;
  const CapsPtr first(gst_caps_fixate(gst_caps_copy_nth(taken, 0)));
  gst_video_colorimetry_from_string(
      &colorimetry, gst_structure_get_string(gst_caps_get_structure(first.get(), 0), "colorimetry"));
}

}  // namespace cudaimage::plugin
