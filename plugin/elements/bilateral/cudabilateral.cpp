// gst-launch-1.0 v4l2src ! cudajpegdec ! cudabilateral strength=auto history=8 ! autovideosink
#include <cmath>
#include <numbers>

#include "kernels/denoise/denoise.hpp"
#include "kernels/runtime/fields.hpp"
#include "plugin/base/filter.hpp"
#include "plugin/elements/elements.hpp"
#include "plugin/gst/metas.hpp"
#include "plugin/gst/properties.hpp"

namespace cudaimage::plugin {
namespace {

GType strength_type() {
  static constexpr GEnumValue kValues[] = {
      enum_value(Strength::Fixed, "fixed", "As sigma-space and sigma-color say"),
      enum_value(Strength::Auto, "auto", "As the measured noise asks for"),
      {}};
  return enum_type("GstCudaBilateralStrength", kValues);
}

class Bilateral final : public Filter {
 public:
  static constexpr ElementDescription kDescription = {"cudabilateral", "GstCudaBilateral",
                                                      "CUDA bilateral filter", "Filter/Effect/Video/Hardware",
                                                      "Smooths a picture and keeps its edges"};

  explicit Bilateral(GstElement* element) : Filter(element) {}

  static void init_class(GstElementClass* element_class) {
    Filter::init_class(element_class);
    const Properties properties(element_class, &Bilateral::settings_);
    properties.add(&Settings::radius, "radius",
                   "Sets the radius of the round window, in samples. 0 leaves only the history at work.", 0,
                   kMaxBilateralRadius);
    properties.add(&Settings::sigma_space, "sigma-space",
                   "Sets how fast a weight falls with distance, in samples.", G_MINDOUBLE, G_MAXDOUBLE);
    properties.add(&Settings::sigma_color, "sigma-color",
                   "Sets how fast a weight falls with the difference in value, in the samples' own units. "
                   "Until it is set, it grows with the depth of colour video.",
                   G_MINDOUBLE, G_MAXDOUBLE, BilateralSettings{}.sigma_color);
    properties.add(&Settings::border, "border", "Chooses what lies outside the picture.", border_type());
    properties.add(&Settings::luma_only, "luma-only", "Leaves U and V as they are.");
    properties.add(&Settings::strength, "strength",
                   "Chooses between the given sigmas and those that suit the noise.", strength_type());
    properties.add(&Settings::history, "history",
                   "Sets about how many earlier frames count too, where they show the same thing.", 0,
                   kMaxHistory);
  }

 private:
  struct Settings {
    int radius = BilateralSettings{}.radius;
    double sigma_space = BilateralSettings{}.sigma_space;
    std::optional<double> sigma_color;
    Border border = BilateralSettings{}.border;
    bool luma_only = false;
    Strength strength = Strength::Fixed;
    int history = 0;
  };

  DenoiseSettings current() const {
    const Settings own = settings_.get();
    // 16-bit grey is as often a depth map or a thermal picture, whose steps mean much.
    const FormatInfo& format = format_info(input_format().layout.format);
    const int scale = format.model == ColorModel::Grey ? 1 : 1 << (format.depth.bits - 8);
    return {{own.radius, own.sigma_space, own.sigma_color.value_or(scale * BilateralSettings{}.sigma_color),
             own.border, own.luma_only},
            own.strength,
            own.history};
  }

  void inspect(GstBuffer*) override {
    if (settings_.get().history == 0) start_afresh();
  }

  bool changes_nothing(GstBuffer*) const override {
    const Settings settings = settings_.get();
    return settings.radius == 0 && settings.history == 0;
  }

  double effort() const override {
    constexpr double kAutoEffort = 30, kHistoryEffort = 40;
    const Settings settings = settings_.get();
    return (settings.strength == Strength::Auto ? kAutoEffort
                                                : std::numbers::pi * std::pow(settings.radius, 2)) +
           (settings.history > 0 ? kHistoryEffort : 0);
  }

  void process(const InputFrame& input, const ImageView& output, Workspace& workspace) override {
    const DenoiseSettings settings = current();
    // A damaged frame stays out of the history, from where it would show in frames that have no flag.
    std::array<DenoiseFilter, 2> apart;
    std::array<DenoiseFilter, 2>& denoisers = damage_flags_of(input.buffer()) ? apart : denoisers_;
    if (settings.adapts() != (gauge_ != nullptr))
      set_gauge(settings.adapts() ? std::make_shared<NoiseGauge>(workspace.stream()) : nullptr, 0);
    size_t picture = 0;
    const auto filter = [&](const ImageView& from, const ImageView& to) {
      denoisers[picture++].run(from, to, settings, workspace, gauge_);
    };
    for_each_picture(input_format().is_interlaced(input.buffer()), filter, input.view(), output);
    if (picture == 1) denoisers[1].forget();
  }

  void start_afresh() override { denoisers_ = {}; }

  void start() override { set_gauge(nullptr, 0); }

  // The gauge's memory goes with the device, but its reading stays.
  void stop() override {
    Filter::stop();
    start_afresh();
    set_gauge(nullptr, gauge_ ? gauge_->sigma() : 0);
  }

  void set_gauge(std::shared_ptr<const NoiseGauge> gauge, double noise_without) {
    const std::lock_guard lock(gauge_mutex_);
    gauge_ = std::move(gauge);
    noise_without_gauge_ = noise_without;
  }

  void add_stats(GstStructure* structure, const Stats&) const override {
    const std::lock_guard lock(gauge_mutex_);
    gst_structure_set(structure, "noise", G_TYPE_DOUBLE, gauge_ ? gauge_->sigma() : noise_without_gauge_,
                      nullptr);
  }

  Guarded<Settings> settings_;
  std::array<DenoiseFilter, 2> denoisers_;  // the second is for the other field
  mutable std::mutex gauge_mutex_;          // the streaming thread reads without it
  std::shared_ptr<const NoiseGauge> gauge_;
  double noise_without_gauge_ = 0;
};

}  // namespace

bool add_cudabilateral(GstPlugin* plugin) { return Element::add_to<Bilateral>(plugin); }

}  // namespace cudaimage::plugin
