// gst-launch-1.0 videotestsrc pattern=snow ! cudamedian radius=2 ! autovideosink
#include "kernels/median/median.hpp"
#include "kernels/runtime/fields.hpp"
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
  struct Settings {
    int radius = 1, radius_x = -1, radius_y = -1;
    Border border = Border::Replicate;
    bool luma_only = false;
    Replace replace = Replace::All;
    std::optional<int> threshold;
  };

  MedianSettings current() const {
    const Settings settings = settings_.get();
    const int extra_bits = format_info(input_format().layout.format).depth.bits - 8;
    return {settings.radius_x < 0 ? settings.radius : settings.radius_x,
            settings.radius_y < 0 ? settings.radius : settings.radius_y,
            settings.border,
            settings.luma_only,
            settings.replace,
            settings.threshold.value_or(MedianSettings{}.threshold << extra_bits)};
  }

  bool changes_nothing(GstBuffer*) const override {
    const MedianSettings settings = current();
    return settings.radius_x == 0 && settings.radius_y == 0;
  }

  // Large windows of 16-bit samples are sorted first.
  double effort() const override {
    const MedianSettings settings = current();
    const bool sorts = format_info(input_format().layout.format).sample_bytes == 2 &&
                       std::max(settings.radius_x, settings.radius_y) > 5;
    const int reach = settings.radius_x + settings.radius_y;
    return sorts ? 500 + 20 * reach : 4 * reach;
  }

  void process(const InputFrame& input, const ImageView& output, Workspace& workspace) override {
    const MedianSettings settings = current();
    const auto filter = [&](const ImageView& from, const ImageView& to) {
      median(from, to, settings, workspace);
    };
    for_each_picture(input_format().is_interlaced(input.buffer()), filter, input.view(), output);
  }

  Guarded<Settings> settings_;
};

}  // namespace

bool add_cudamedian(GstPlugin* plugin) { return Element::add_to<Median>(plugin); }

}  // namespace cudaimage::plugin
