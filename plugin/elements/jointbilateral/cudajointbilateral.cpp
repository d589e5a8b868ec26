// gst-launch-1.0 videotestsrc pattern=snow ! video/x-raw,format=GRAY16_LE ! cudajointbilateral name=filter
//     ! videoconvert ! autovideosink  videotestsrc ! video/x-raw,format=RGB ! filter.guide

#include "engine/operations/costs.hpp"
#include "engine/operations/filters.hpp"
#include "plugin/elements/elements.hpp"
#include "plugin/elements/jointbilateral/guided_filter.hpp"
#include "plugin/gst/properties.hpp"
#include "plugin/gst/raw_caps.hpp"

namespace cudaimage::plugin {
namespace {

CapsPtr map_template_caps() {
  CapsPtr caps = raw_template_caps(std::array{Format::GRAY8, Format::GRAY16_LE});
  gst_caps_append(caps.get(),
                  gst_caps_from_string("video/x-disparity,format=F32LE,width=" GST_VIDEO_SIZE_RANGE
                                       ",height=" GST_VIDEO_SIZE_RANGE ",framerate=" GST_VIDEO_FPS_RANGE));
  return caps;
}

class JointBilateral final : public GuidedFilter {
 public:
  static constexpr ElementDescription kDescription = {
      "cudajointbilateral", "GstCudaJointBilateral", "CUDA joint bilateral filter",
      "Filter/Effect/Video/Hardware", "Smooths a depth or disparity map along the edges of a picture"};

  explicit JointBilateral(GstElement* element) : GuidedFilter(element) {}

  static void init_class(GstElementClass* element_class) {
    using Settings = JointBilateralOptions;
    GuidedFilter::init_class(element_class, map_template_caps(), raw_template_caps(kGuideFormats));
    const Properties properties(element_class, &JointBilateral::settings_);
    properties.add(&Settings::radius, "radius", "The window is 2r+1 pixels wide and high. 0 changes nothing.",
                   0, kMaxBilateralRadius);
    properties.add(&Settings::sigma_space, "sigma-space",
                   "Sets how fast a weight falls with distance, in pixels.", G_MINDOUBLE, G_MAXDOUBLE);
    properties.add(&Settings::sigma_guide, "sigma-guide",
                   "Sets how fast a weight falls with the sum of the guide's absolute channel differences, "
                   "in 8-bit levels.",
                   G_MINDOUBLE, G_MAXDOUBLE);
    properties.add(
        &Settings::sigma_value, "sigma-value",
        "Sets how fast a weight falls with the map's own difference, in its units. 0 leaves this term out.",
        0.0, G_MAXDOUBLE);
    properties.add(&Settings::zero_is_hole, "zero-is-hole",
                   "Zero means no measurement, as NaN and infinity do.");
    properties.add(&Settings::fill_holes, "fill-holes", "A hole takes the weighted mean of its neighbours.");
  }

 private:
  double effort() const override { return effort_of(settings_.get()); }

  void process(const ImageView& map, const ImageView& guide, const ImageView& output, bool interlaced,
               Workspace& workspace) override {
    joint_bilateral_of_frame(map, guide, output, interlaced, settings_.get(), workspace);
  }

  Guarded<JointBilateralOptions> settings_;
};

}  // namespace

bool add_cudajointbilateral(GstPlugin* plugin) { return Element::add_to<JointBilateral>(plugin); }

}  // namespace cudaimage::plugin
