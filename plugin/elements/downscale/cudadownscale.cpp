// gst-launch-1.0 videotestsrc ! cudadownscale width=160 method=lanczos ! autovideosink
#include "kernels/downscale/downscale.hpp"
#include "plugin/base/filter.hpp"
#include "plugin/elements/downscale/scaled_caps.hpp"
#include "plugin/elements/downscale/visible_area.hpp"
#include "plugin/elements/elements.hpp"
#include "plugin/gst/moved_metas.hpp"
#include "plugin/gst/properties.hpp"
#include "plugin/gst/raw_caps.hpp"

namespace cudaimage::plugin {
namespace {

constexpr int kMaxSide = 65535;

GType method_type() {
  static constexpr GEnumValue kValues[] = {
      enum_value(ScaleMethod::Area, "area", "The mean of the area that a pixel covers"),
      enum_value(ScaleMethod::Bilinear, "bilinear", "Antialiased triangle filter"),
      enum_value(ScaleMethod::Bicubic, "bicubic", "Antialiased Catmull-Rom filter"),
      enum_value(ScaleMethod::Lanczos, "lanczos", "Antialiased Lanczos filter with three lobes"),
      enum_value(ScaleMethod::Nearest, "nearest", "The sample at the pixel's centre"),
      // videoscale's names for the same filters.
      enum_value(ScaleMethod::Nearest, "nearest-neighbour", "The same as nearest"),
      enum_value(ScaleMethod::Bilinear, "bilinear2", "The same as bilinear"),
      enum_value(ScaleMethod::Bicubic, "catrom", "The same as bicubic"),
      {}};
  return enum_type("GstCudaImageScaleMethod", kValues);
}

GType fit_type() {
  static constexpr GEnumValue kValues[] = {
      enum_value(Fit::Pad, "pad", "Add black bars"),
      enum_value(Fit::Stretch, "stretch", "Change the picture's shape"),
      enum_value(Fit::Cover, "cover", "Cut off what sticks out"),
      enum_value(Fit::Contain, "contain", "The largest size inside, never enlarged"),
      {}};
  return enum_type("GstCudaImageFit", kValues);
}

Size size_of(const RawFormat& format) { return {format.layout.width, format.layout.height}; }

class Downscale final : public Filter {
 public:
  static constexpr ElementDescription kDescription = {
      "cudadownscale", "GstCudaDownscale", "CUDA downscaler", "Filter/Converter/Video/Scaler/Hardware",
      "Scales video with antialiasing, and converts its format if need be"};

  explicit Downscale(GstElement* element) : Filter(element) {}

  static void init_class(GstElementClass* element_class) {
    Filter::init_class(element_class);
    const Properties size(
        element_class, &Downscale::request_, Mutable::WhilePlaying, +[](Downscale& self) {
          self.request_changed_ = true;
          gst_base_transform_reconfigure_src(self.transform());
        });
    size.add(&SizeRequest::width, "width", "Sets the width of the output, in pixels. 0 computes it.", 0,
             kMaxSide);
    size.add(&SizeRequest::height, "height", "Sets the height of the output, in pixels. 0 computes it.", 0,
             kMaxSide);
    size.add(&SizeRequest::factor, "factor",
             "Divides both sides when neither properties nor caps fix a size.", 1.0, double{kMaxSide});
    size.add(&SizeRequest::fit, "fit",
             "Chooses what happens when both sides are given in another aspect ratio.", fit_type());
    size.add(&SizeRequest::multiple, "size-multiple",
             "Computed sizes are rounded to a multiple of this many pixels.", 1, kMaxSide);
    Properties(element_class, &Downscale::keeping_)
        .add(&Keeping::enabled, "keep-size",
             "Fits later frames into the size and the format of the first output, as muxers need.");
    Properties(element_class, &Downscale::settings_)
        .add(&DownscaleSettings::method, "method", "Chooses how samples are weighted.", method_type());
  }

 private:
  struct Keeping {
    bool enabled = false;
  };

  // A crop meta's size, and that of the caps under which it came.
  struct Crop {
    Size size, caps_size;
  };

  // The output's size follows the crop meta, which comes only with the buffer.
  void inspect(GstBuffer* input) override {
    visible_ = visible_area(input, input_format());
    interlaced_ = input_format().is_interlaced(input);
    crop_ = {{visible_.width, visible_.height}, size_of(input_format())};
    if (crop_.size != negotiated_source_) gst_base_transform_reconfigure_src(transform());
    had_frame_ = had_frame_ || crop_.size == negotiated_source_;
  }

  void stop() override {
    crop_ = {};
    last_output_.reset();
    had_frame_ = false;
    downscaler_ = {};
    Filter::stop();
  }

  double effort() const override { return 8; }

  CapsPtr other_caps(GstPadDirection direction, GstCaps* caps) const override {
    return scalable_caps(direction, caps);
  }

  CapsPtr choose_output(GstCaps* input, CapsPtr candidates) override {
    const Size caps_size = size_of(RawFormat::from_caps(input));
    const Size source = caps_size == crop_.caps_size ? crop_.size : caps_size;
    if (request_changed_.exchange(false)) had_frame_ = false;
    const bool keeps = keeping_.get().enabled && had_frame_;
    if (keeps) candidates = like_last_output(std::move(candidates));
    ScaledOutput output = choose_scaled_output(input, source, request_.get(), candidates.get());
    last_output_ = share(output.caps.get());
    negotiated_source_ = source;
    negotiated_placement_ = output.placement;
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
    Mapping moved = negotiated_placement_;
    moved.source.x += visible_.x;
    moved.source.y += visible_.y;
    if (interlaced_) moved.source.y -= moved.source.y % 2;  // an odd row would swap the fields
    return moved;
  }

  bool changes_nothing(GstBuffer* input) const override {
    const Rectangle whole{0, 0, input_format().layout.width, input_format().layout.height};
    return placement().source == whole && placement().target == whole &&
           !gst_buffer_get_video_crop_meta(input);
  }

  void process(const InputFrame& input, const ImageView& output, Workspace& workspace) override {
    downscaler_.run(input.whole_view(), output,
                    {settings_.get().method, placement().source, placement().target, interlaced_}, workspace);
  }

  void carry_meta(GstMeta* meta, GstBuffer* input, GstBuffer* output) const override {
    if (meta->info->api != GST_VIDEO_CROP_META_API_TYPE) move_meta(meta, input, output, placement());
  }

  Guarded<SizeRequest> request_;
  Guarded<DownscaleSettings> settings_;
  Guarded<Keeping> keeping_;
  std::atomic<bool> request_changed_ = false;

  // These belong to the streaming thread.
  Downscaler downscaler_;
  Rectangle visible_;
  bool interlaced_ = false;
  Crop crop_;
  Size negotiated_source_;
  Mapping negotiated_placement_;
  CapsPtr last_output_;
  bool had_frame_ = false;
};

}  // namespace

bool add_cudadownscale(GstPlugin* plugin) { return Element::add_to<Downscale>(plugin); }

}  // namespace cudaimage::plugin
