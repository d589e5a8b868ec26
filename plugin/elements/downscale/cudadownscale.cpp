// gst-launch-1.0 videotestsrc ! cudadownscale width=160 method=lanczos ! autovideosink
#include "engine/operations/costs.hpp"
#include "kernels/downscale/downscale.hpp"
#include "plugin/base/filter.hpp"
#include "plugin/elements/downscale/direction.hpp"
#include "plugin/elements/downscale/scaled_caps.hpp"
#include "plugin/elements/downscale/visible_area.hpp"
#include "plugin/elements/elements.hpp"
#include "plugin/gst/file_metas.hpp"
#include "plugin/gst/moved_metas.hpp"
#include "plugin/gst/properties.hpp"
#include "plugin/gst/raw_caps.hpp"

namespace cudaimage::plugin {
namespace {

GType fit_type() {
  static constexpr GEnumValue kValues[] = {
      enum_value(Fit::Pad, "pad", "Add bars"),
      enum_value(Fit::Stretch, "stretch", "Change the picture's shape"),
      enum_value(Fit::Cover, "cover", "Cut off what sticks out"),
      enum_value(Fit::Contain, "contain", "The largest size inside, never enlarged"),
      {}};
  return enum_type("GstCudaImageFit", kValues);
}

Size size_of(const RawFormat& format) { return {format.layout.width, format.layout.height}; }
Size size_of(const Rectangle& area) { return {area.width, area.height}; }

bool swaps_fields(const Mapping& placement) {
  return flips_of(placement.turn).swaps_fields(placement.source.height);
}

class Downscale final : public Filter {
 public:
  static constexpr ElementDescription kDescription = {
      "cudadownscale",
      "GstCudaDownscale",
      "CUDA downscaler",
      "Filter/Converter/Video/Scaler/Hardware",
      "Crops, turns and scales video with antialiasing, and converts its format if need be",
      GST_RANK_NONE,
      gst_video_direction_get_type};

  explicit Downscale(GstElement* element) : Filter(element) {}

  static void init_class(GstElementClass* element_class) {
    Filter::init_class(element_class);
    const Properties size(
        element_class, &Downscale::request_, Mutable::WhilePlaying, +[](Downscale& self) {
          self.request_changed_ = true;
          gst_base_transform_reconfigure_src(self.transform());
        });
    size.add(&SizeRequest::width, "width", "Sets the width of the output, in pixels. 0 computes it.", 0,
             kMaxResizedSide);
    size.add(&SizeRequest::height, "height", "Sets the height of the output, in pixels. 0 computes it.", 0,
             kMaxResizedSide);
    size.add(&SizeRequest::factor, "factor",
             "Divides both sides when neither properties nor caps fix a size.", 1.0, double{kMaxResizedSide});
    size.add(&SizeRequest::fit, "fit",
             "Chooses what happens when both sides are given in another aspect ratio.", fit_type());
    size.add(&SizeRequest::multiple, "size-multiple",
             "Computed sizes are rounded to a multiple of this many pixels.", 1, kMaxResizedSide);
    Properties(element_class, &Downscale::keeping_)
        .add(&Keeping::enabled, "keep-size",
             "Fits later frames into the size and the format of the first output, as muxers need.");
    const Properties settings(element_class, &Downscale::settings_);
    settings.add(&DownscaleSettings::method, "method", "Chooses how samples are weighted.",
                 scale_method_type());
    settings.add(&DownscaleSettings::bar_color, "bar-color", "Sets the colour of the bars, as 0xAARRGGBB.");
    settings.add(&DownscaleSettings::background, "background",
                 "Sets the colour under a transparent picture if the output has no alpha, as 0xAARRGGBB.");
    const Properties margins(element_class, &Downscale::margins_);
    margins.add(&Margins::left, "crop-left", "Cuts this many pixels off the input's left side.", 0, G_MAXINT);
    margins.add(&Margins::right, "crop-right", "Cuts this many pixels off the input's right side.", 0,
                G_MAXINT);
    margins.add(&Margins::top, "crop-top", "Cuts this many pixels off the input's top.", 0, G_MAXINT);
    margins.add(&Margins::bottom, "crop-bottom", "Cuts this many pixels off the input's bottom.", 0,
                G_MAXINT);
    Properties(element_class, &Downscale::turning_)
        .add(&Turning::method, "video-direction",
             "Turns or mirrors the cropped picture. With auto, it follows the image-orientation tag.",
             GST_TYPE_VIDEO_ORIENTATION_METHOD);
  }

 private:
  struct Keeping {
    bool enabled = false;
  };

  struct Turning {
    GstVideoOrientationMethod method = GST_VIDEO_ORIENTATION_IDENTITY;
  };

  // What a crop meta left of the last buffer, and the size of the caps under which it came.
  struct Visible {
    Rectangle area;
    Size caps_size;
  };

  // Reads the properties once for the frame, or for the caps that it gets. Returns the turn.
  Orientation choose_source(Size caps_size) {
    const GstVideoOrientationMethod method = turning_.get().method;
    direction_.follow(method, transform()->srcpad);
    const Rectangle whole{0, 0, caps_size.width, caps_size.height};
    source_ = inside(caps_size == visible_.caps_size ? visible_.area : whole, margins_.get());
    return direction_.turn(method, transform()->sinkpad);
  }

  void receive_event(EventPtr& event) override {
    if (GST_EVENT_TYPE(event.get()) == GST_EVENT_TAG)
      direction_.follow(turning_.get().method, transform()->srcpad);
    direction_.pass(event);
  }

  // The output's size follows the crop meta, which comes only with the buffer.
  void inspect(BufferPtr& frame) override {
    GstBuffer* input = frame.get();
    visible_ = {visible_area(input, input_format()), size_of(input_format())};
    has_crop_meta_ = gst_buffer_get_video_crop_meta(input) != nullptr;
    interlaced_ = input_format().is_interlaced(input);
    const bool turns_alike = choose_source(visible_.caps_size) == placement_.turn;
    if (!turns_alike || (size_of(source_) != placed_size_ && !zoom()))
      gst_base_transform_reconfigure_src(transform());
  }

  // Places a crop of another size under the caps that frames have left with, if they can stay.
  bool zoom() {
    const std::optional<Mapping> placement = caps_in_use_ ? fitting_->place(size_of(source_)) : std::nullopt;
    if (!placement || (stated_top_first_ && swaps_fields(*placement) != swaps_fields(placement_)))
      return false;
    placement_ = *placement;
    placed_size_ = size_of(source_);
    return true;
  }

  void finish_output(GstBuffer* output) override {
    had_frame_ = caps_in_use_ = true;
    if (has_crop_meta_ || size_of(placement_.source) != size_of(input_format())) note_hidden_part(output);
    if (!interlaced_ || !swaps_fields(placement_)) return;
    const bool was_top_first =
        stated_top_first_.value_or(GST_BUFFER_FLAG_IS_SET(output, GST_VIDEO_BUFFER_FLAG_TFF));
    GST_BUFFER_FLAG_UNSET(output, GST_VIDEO_BUFFER_FLAG_TFF);
    if (!was_top_first) GST_BUFFER_FLAG_SET(output, GST_VIDEO_BUFFER_FLAG_TFF);
  }

  void stop() override {
    visible_ = {};
    last_output_.reset();
    had_frame_ = false;
    downscaler_ = {};
    direction_ = {};
    Filter::stop();
  }

  double effort() const override { return kResizeEffort; }

  CapsPtr other_caps(GstPadDirection direction, GstCaps* caps) const override {
    return scalable_caps(direction, caps, turning_.get().method != GST_VIDEO_ORIENTATION_IDENTITY);
  }

  CapsPtr choose_output(GstCaps* input, CapsPtr candidates) override {
    const Orientation turn = choose_source(size_of(RawFormat::from_caps(input)));
    if (request_changed_.exchange(false)) had_frame_ = false;
    const bool keeps = keeping_.get().enabled && had_frame_;
    if (keeps) candidates = like_last_output(std::move(candidates));
    ScaledOutput output =
        choose_scaled_output(input, size_of(source_), turn, request_.get(), candidates.get());
    last_output_ = share(output.caps.get());
    fitting_ = std::move(output.fitting);
    placed_size_ = size_of(source_);
    placement_ = *fitting_->place(placed_size_);
    stated_top_first_ = states_top_field_first(input);
    caps_in_use_ = false;
    return std::move(output.caps);
  }

  // Downstream's own demands go first.
  CapsPtr like_last_output(CapsPtr candidates) const {
    const CapsPtr last = without_fields(last_output_.get(), {"framerate", "interlace-mode", "field-order"});
    CapsPtr alike = intersection(candidates.get(), last.get());
    return gst_caps_is_empty(alike.get()) ? std::move(candidates) : std::move(alike);
  }

  std::string why_not_negotiated(GstCaps* input, GstCaps* downstream) const override {
    std::string formats;
    for (const Format format : kConverterFormats)
      formats += std::string(formats.empty() ? "" : ", ") + format_info(format).name;
    return "The downscaler changes only the size, and the format to one of " + formats + ". " +
           describe_mismatch(input, downstream);
  }

  void propose_metas(GstQuery* allocation) const override {
    gst_query_add_allocation_meta(allocation, GST_VIDEO_CROP_META_API_TYPE, nullptr);
  }

  // For the current buffer.
  Mapping placement() const {
    Mapping moved = placement_;
    moved.source.x += source_.x;
    moved.source.y += source_.y;
    if (interlaced_) moved.source.y -= moved.source.y % 2;  // an odd row would swap the fields
    return moved;
  }

  bool changes_nothing(GstBuffer*) const override {
    const Rectangle whole{0, 0, input_format().layout.width, input_format().layout.height};
    return placement().source == whole && placement().target == whole &&
           placement_.turn == Orientation::Upright && !has_crop_meta_;
  }

  void process(const InputFrame& input, const ImageView& output, Workspace& workspace) override {
    const DownscaleSettings settings = settings_.get();
    const auto [source, target, turn] = placement();
    downscaler_.run(input.whole_view(), output,
                    {settings.method, source, target, interlaced_, flips_of(turn), settings.bar_color,
                     settings.background},
                    workspace);
  }

  void carry_meta(GstMeta* meta, GstBuffer* input, GstBuffer* output) const override {
    if (meta->info->api != GST_VIDEO_CROP_META_API_TYPE) move_meta(meta, input, output, placement());
  }

  Guarded<SizeRequest> request_;
  Guarded<DownscaleSettings> settings_;
  Guarded<Keeping> keeping_;
  Guarded<Margins> margins_;
  Guarded<Turning> turning_;
  std::atomic<bool> request_changed_ = false;

  // These belong to the streaming thread.
  Downscaler downscaler_;
  Direction direction_;
  Visible visible_;
  Rectangle source_;  // what the margins leave of that
  bool interlaced_ = false, has_crop_meta_ = false;
  std::optional<bool> stated_top_first_;
  std::optional<Fitting> fitting_;
  Size placed_size_;
  Mapping placement_;  // its source counts from the corner of source_
  CapsPtr last_output_;
  bool had_frame_ = false, caps_in_use_ = false;
};

}  // namespace

bool add_cudadownscale(GstPlugin* plugin) { return Element::add_to<Downscale>(plugin); }

}  // namespace cudaimage::plugin
