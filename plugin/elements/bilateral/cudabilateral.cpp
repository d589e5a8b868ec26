// gst-launch-1.0 videotestsrc ! cudabilateral sigma-color=40 ! autovideosink
#include <cmath>
#include <numbers>

#include "kernels/bilateral/bilateral.hpp"
#include "kernels/runtime/fields.hpp"
#include "plugin/base/filter.hpp"
#include "plugin/elements/elements.hpp"
#include "plugin/gst/properties.hpp"

namespace cudaimage::plugin {
namespace {

class Bilateral final : public Filter {
 public:
  static constexpr ElementDescription kDescription = {"cudabilateral", "GstCudaBilateral",
                                                      "CUDA bilateral filter", "Filter/Effect/Video/Hardware",
                                                      "Smooths a picture and keeps its edges"};

  explicit Bilateral(GstElement* element) : Filter(element) {}

  static void init_class(GstElementClass* element_class) {
    Filter::init_class(element_class);
    const Properties properties(element_class, &Bilateral::settings_);
    properties.add(&BilateralSettings::radius, "radius",
                   "Sets the radius of the round window, in samples. 0 passes frames through.", 0,
                   kMaxBilateralRadius);
    properties.add(&BilateralSettings::sigma_space, "sigma-space",
                   "Sets how fast a weight falls with distance, in samples.", G_MINDOUBLE, G_MAXDOUBLE);
    properties.add(&BilateralSettings::sigma_color, "sigma-color",
                   "Sets how fast a weight falls with the difference in value, in the samples' own units.",
                   G_MINDOUBLE, G_MAXDOUBLE);
    properties.add(&BilateralSettings::border, "border", "Chooses what lies outside the picture.",
                   border_type());
    properties.add(&BilateralSettings::luma_only, "luma-only", "Leaves U and V as they are.");
  }

 private:
  bool changes_nothing(GstBuffer*) const override { return settings_.get().radius == 0; }

  double effort() const override { return std::numbers::pi * std::pow(settings_.get().radius, 2); }

  void process(const InputFrame& input, const ImageView& output, Workspace& workspace) override {
    const BilateralSettings settings = settings_.get();
    const auto filter = [&](const ImageView& from, const ImageView& to) {
      bilateral(from, to, settings, workspace);
    };
    for_each_picture(input_format().is_interlaced(input.buffer()), filter, input.view(), output);
  }

  Guarded<BilateralSettings> settings_;
};

}  // namespace

bool add_cudabilateral(GstPlugin* plugin) { return Element::add_to<Bilateral>(plugin); }

}  // namespace cudaimage::plugin
