// gst-launch-1.0 videotestsrc pattern=snow ! cudamedian radius=2 ! autovideosink
#include "engine/operations/costs.hpp"
#include "engine/operations/filters.hpp"
#include "plugin/base/filter.hpp"
#include "plugin/elements/elements.hpp"
#include "plugin/gst/properties.hpp"

namespace cudaimage::plugin {
namespace {

GType replace_type() {
  static constexpr GEnumValue kValues[] = {
      enum_value(Replace::All, "all", "Every sample"),
      enum_value(Replace::Outliers, "outliers",
                 "Samples that differ from their median by more than threshold"),
      enum_value(Replace::Specks, "specks",
                 "Samples more than threshold above all their neighbours, or below them all"),
      {}};
  return enum_type("GstCudaMedianReplace", kValues);
}

class Median final : public Filter {
 public:
  static constexpr ElementDescription kDescription = {"cudamedian", "GstCudaMedian", "CUDA median filter",
                                                      "Filter/Effect/Video/Hardware",
                                                      "Replaces each sample with the median of its window"};

  explicit Median(GstElement* element) : Filter(element) {}

  static void init_class(GstElementClass* element_class) {
    Filter::init_class(element_class);
    const Properties properties(element_class, &Median::settings_);
    properties.add(&Settings::radius, "radius",
                   "The window is 2r+1 samples wide and high. 0 passes frames through.", 0, kMaxMedianRadius);
    properties.add(&Settings::radius_x, "radius-x",
                   "Sets the horizontal radius, in samples. -1 follows radius.", -1, kMaxMedianRadius);
    properties.add(&Settings::radius_y, "radius-y",
                   "Sets the vertical radius, in samples. -1 follows radius.", -1, kMaxMedianRadius);
    properties.add(&Settings::border, "border", "Chooses what lies outside the picture.", border_type());
    properties.add(&Settings::luma_only, "luma-only", "Leaves U and V as they are.");
    properties.add(&Settings::replace, "replace", "Chooses which samples take their median.", replace_type());
    properties.add(
        &Settings::threshold, "threshold",
        "Sets how far a sample must stand out to be replaced, in the samples' own units. Until it is "
        "set, it grows with their depth.",
        0, kMaxMedianThreshold, MedianSettings{}.threshold);
  }

 private:
  using Settings = MedianOptions;

  MedianSettings current() const { return settings_for(settings_.get(), input_format().layout.format); }

  bool changes_nothing(GstBuffer*) const override {
    const MedianSettings settings = current();
    return settings.radius_x == 0 && settings.radius_y == 0;
  }

  double effort() const override { return effort_of(current(), input_format().layout.format); }

  void process(const InputFrame& input, const ImageView& output, Workspace& workspace) override {
    median_of_frame(input.view(), output, input_format().is_interlaced(input.buffer()), settings_.get(),
                    workspace);
  }

  Guarded<Settings> settings_;
};

}  // namespace

bool add_cudamedian(GstPlugin* plugin) { return Element::add_to<Median>(plugin); }

}  // namespace cudaimage::plugin
