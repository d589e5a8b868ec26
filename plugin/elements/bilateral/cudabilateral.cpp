// gst-launch-1.0 v4l2src ! cudajpegdec ! cudabilateral strength=auto history=8 ! autovideosink

#include "engine/operations/costs.hpp"
#include "engine/operations/filters.hpp"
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
    properties.add(&Settings::amount, "amount", "Scales the strength that strength=auto chooses.", 0.0,
                   double{kMaxAmount});
  }

 private:
  using Settings = BilateralOptions;

  void inspect(BufferPtr&) override {
    if (settings_.get().history == 0) start_afresh();
  }

  bool changes_nothing(GstBuffer*) const override {
    const Settings settings = settings_.get();
    return settings.radius == 0 && settings.history == 0;
  }

  double effort() const override { return effort_of(settings_.get()); }

  void process(const InputFrame& input, const ImageView& output, Workspace& workspace) override {
    denoiser_.run(input.view(), output, input_format().is_interlaced(input.buffer()),
                  damage_flags_of(input.buffer()) != 0, settings_.get(), workspace);
  }

  void start_afresh() override { denoiser_.forget_history(); }
  void start() override { denoiser_.release(false); }

  void stop() override {
    Filter::stop();
    denoiser_.release(true);
  }

  void add_stats(GstStructure* structure, const Stats&) const override {
    gst_structure_set(structure, "noise", G_TYPE_DOUBLE, denoiser_.noise(), nullptr);
  }

  Guarded<Settings> settings_;
  FrameDenoiser denoiser_;
};

}  // namespace

bool add_cudabilateral(GstPlugin* plugin) { return Element::add_to<Bilateral>(plugin); }

}  // namespace cudaimage::plugin
