// gst-launch-1.0 videotestsrc ! cudamask regions=0.25,0.25,0.5,0.5 mode=pixelate ! autovideosink
#include "engine/operations/costs.hpp"
#include "kernels/mask/mask.hpp"
#include "plugin/base/filter.hpp"
#include "plugin/elements/elements.hpp"
#include "plugin/elements/mask/hidden_areas.hpp"
#include "plugin/gst/file_metas.hpp"
#include "plugin/gst/metas.hpp"
#include "plugin/gst/properties.hpp"
#include "plugin/gst/stream_orientation.hpp"

namespace cudaimage::plugin {
namespace {

GType mode_type() {
  static constexpr GEnumValue kValues[] = {
      enum_value(MaskMode::Solid, "solid", "One colour"),
      enum_value(MaskMode::Pixelate, "pixelate", "Each block takes its mean"),
      {}};
  return enum_type("GstCudaMaskMode", kValues);
}

class Mask final : public Filter {
 public:
  static constexpr ElementDescription kDescription = {"cudamask", "GstCudaMask", "CUDA privacy mask",
                                                      "Filter/Effect/Video/Hardware",
                                                      "Hides fixed or detected parts of the picture"};

  explicit Mask(GstElement* element) : Filter(element) {}

  static void init_class(GstElementClass* element_class) {
    Filter::init_class(element_class);
    const Properties texts(element_class, &Mask::texts_);
    texts.add(
        &Texts::regions, "regions",
        "Lists what to hide, in fractions of the picture as viewers show it: x,y,width,height, or the x,y of "
        "a polygon's corners, with ; between regions.");
    texts.add(
        &Texts::types, "roi-type",
        "Also hides region metas and detections of these types, with ; or , between them. * means all.");
    const Properties properties(element_class, &Mask::settings_);
    properties.add(&MaskSettings::mode, "mode", "Chooses what replaces the regions.", mode_type());
    properties.add(&MaskSettings::color, "color", "Sets the colour of solid regions, as 0xAARRGGBB.");
    properties.add(&MaskSettings::block, "block", "Sets the side of pixelate's blocks, in pixels.",
                   kMinMaskBlock, kMaxMaskBlock);
  }

 private:
  struct Texts {
    std::string regions, types;
  };

  HiddenAreas& hidden() {
    return hidden_.of(texts_, [](const Texts& texts) { return HiddenAreas(texts.regions, texts.types); });
  }

  void start() override {
    orientation_ = {};
    hidden();
  }

  void receive_event(EventPtr& event) override { orientation_.take(event.get()); }

  // In a damaged frame, what is to be hidden can lie anywhere.
  void inspect(BufferPtr& input) override {
    const ImageLayout& layout = input_format().layout;
    HiddenAreas& wanted = hidden();
    frame_settings_ = settings_.get();
    frame_settings_.interlaced = input_format().is_interlaced(input.get());
    const Rectangle cell = mask_cell(layout.format, layout.height, frame_settings_);
    const auto areas_for = [&](Orientation orientation) {
      return wanted.in(input.get(), {layout.width, layout.height, orientation, cell.width, cell.height});
    };
    covers_all_ = wanted.any() && damage_flags_of(input.get()) != 0;
    if (covers_all_) frame_settings_.mode = MaskMode::Solid;
    areas_ = covers_all_ ? std::vector{Rectangle{0, 0, layout.width, layout.height}}
                         : areas_for(orientation_.at(transform()->sinkpad));
    if (const std::optional<Orientation> own = orientation_.of_late_frame(input.get(), transform()->sinkpad))
      std::ranges::copy(areas_for(*own), std::back_inserter(areas_));
  }

  void finish_output(GstBuffer* output) override {
    if (!areas_.empty()) note_hidden_part(output);
    if (!covers_all_ || GST_BUFFER_FLAG_IS_SET(output, GST_BUFFER_FLAG_CORRUPTED)) return;
    GST_BUFFER_FLAG_SET(output, GST_BUFFER_FLAG_CORRUPTED);
    reporter().warn(GST_STREAM_ERROR_DECODE,
                    "Covered a whole frame: it has stray bytes or may be a preview, so its pixels may lie in "
                    "the wrong places");
  }

  bool changes_nothing(GstBuffer*) const override { return areas_.empty(); }
  bool works_in_place() const override { return true; }
  double effort() const override { return kMaskEffort; }

  void process(const InputFrame& input, const ImageView& output, Workspace& workspace) override {
    const ImageView source = input.view();
    if (source.planes[0].data != output.planes[0].data) workspace.stream().copy(output, source);
    mask(output, areas_, frame_settings_, workspace);
  }

  Guarded<Texts> texts_;
  Guarded<MaskSettings> settings_;

  // These belong to the streaming thread.
  Parsed<HiddenAreas> hidden_;
  StreamOrientation orientation_;
  MaskSettings frame_settings_;
  std::vector<Rectangle> areas_;
  bool covers_all_ = false;
};

}  // namespace

bool add_cudamask(GstPlugin* plugin) { return Element::add_to<Mask>(plugin); }

}  // namespace cudaimage::plugin
