// The options have the names of the elements' properties, and of their values.
#include "python/src/bindings.hpp"

namespace cudaimage::python {
namespace {

template <class Enum>
void bind_enum(nb::module_& module, const char* name,
               std::initializer_list<std::pair<const char*, Enum>> values) {
  nb::enum_<Enum> bound(module, name);
  for (const auto& [own_name, value] : values) bound.value(own_name, value);
}

void bind_choices(nb::module_& module) {
  using tensor::ChannelOrder, tensor::Layout, tensor::Type;
  using Direction = ResizeKeywords::Direction;
  bind_enum<Format>(module, "Format",
                    {{"gray8", Format::GRAY8},
                     {"gray16", Format::GRAY16_LE},
                     {"float", Format::F32LE},
                     {"rgb", Format::RGB},
                     {"bgr", Format::BGR},
                     {"rgba", Format::RGBA},
                     {"bgra", Format::BGRA},
                     {"rgba64", Format::RGBA64_LE},
                     {"rgbp", Format::RGBP}});
  bind_enum<Fit>(
      module, "Fit",
      {{"stretch", Fit::Stretch}, {"cover", Fit::Cover}, {"pad", Fit::Pad}, {"contain", Fit::Contain}});
  bind_enum<ScaleMethod>(module, "Method",
                         {{"area", ScaleMethod::Area},
                          {"bilinear", ScaleMethod::Bilinear},
                          {"bicubic", ScaleMethod::Bicubic},
                          {"lanczos", ScaleMethod::Lanczos},
                          {"nearest", ScaleMethod::Nearest}});
  bind_enum<ChannelOrder>(module, "Order",
                          {{"rgb", ChannelOrder::Rgb},
                           {"bgr", ChannelOrder::Bgr},
                           {"grey", ChannelOrder::Grey},
                           {"gray", ChannelOrder::Grey}});
  bind_enum<Layout>(module, "Layout", {{"nchw", Layout::Nchw}, {"nhwc", Layout::Nhwc}});
  bind_enum<Type>(module, "Type",
                  {{"float32", Type::Float32},
                   {"float16", Type::Float16},
                   {"bfloat16", Type::Bfloat16},
                   {"uint8", Type::Uint8}});
  bind_enum<Border>(module, "Border",
                    {{"replicate", Border::Replicate}, {"reflect", Border::Reflect}, {"zero", Border::Zero}});
  bind_enum<Replace>(module, "Replace",
                     {{"all", Replace::All}, {"outliers", Replace::Outliers}, {"specks", Replace::Specks}});
  bind_enum<Strength>(module, "Strength", {{"fixed", Strength::Fixed}, {"auto", Strength::Auto}});
  bind_enum<MaskMode>(module, "MaskMode", {{"solid", MaskMode::Solid}, {"pixelate", MaskMode::Pixelate}});
  bind_enum<MetadataChoice>(module, "Metadata",
                            {{"picture", MetadataChoice::Picture},
                             {"none", MetadataChoice::None},
                             {"all", MetadataChoice::All},
                             {"rights", MetadataChoice::Rights}});
  bind_enum<Tune>(module, "Tune", {{"libjpeg", Tune::Libjpeg}, {"perceptual", Tune::Perceptual}});
  bind_enum<Subsampling>(module, "Subsampling",
                         {{"auto", Subsampling::Auto},
                          {"420", Subsampling::Yuv420},
                          {"422", Subsampling::Yuv422},
                          {"444", Subsampling::Yuv444}});
  bind_enum<Direction>(module, "Direction",
                       {{"identity", Direction::Identity},
                        {"90r", Direction::Right},
                        {"180", Direction::Half},
                        {"90l", Direction::Left},
                        {"horiz", Direction::Horiz},
                        {"vert", Direction::Vert},
                        {"ul-lr", Direction::UlLr},
                        {"ur-ll", Direction::UrLl},
                        {"auto", Direction::Auto}});
}

void bind_tensor_options(nb::module_& module) {
  using tensor::Augmentation, tensor::RandomCrop, tensor::Settings;
  nb::class_<Settings>(module, "Settings")
      .def(nb::init<>())
      .def(nb::init<const Settings&>())
      .def("check", &Settings::check)
      .def("normalise_by",
           [](Settings& settings, const std::vector<double>& means, const std::vector<double>& deviations) {
             settings.normalise_by(means, deviations);
           })
      .def_rw("width", &Settings::width)
      .def_rw("height", &Settings::height)
      .def_rw("fit", &Settings::fit)
      .def_rw("resize_short", &Settings::resize_short)
      .def_rw("resize_width", &Settings::resize_width)
      .def_rw("resize_height", &Settings::resize_height)
      .def_rw("centres_down", &Settings::centres_down)
      .def_rw("bar_color", &Settings::bar_color)
      .def_rw("method", &Settings::method)
      .def_rw("pillow", &Settings::pillow)
      .def_rw("order", &Settings::order)
      .def_rw("layout", &Settings::layout)
      .def_rw("type", &Settings::type)
      .def_rw("auto_orient", &Settings::auto_orient)
      .def_rw("max_pixels", &Settings::max_pixels)
      .def_rw("keeps_damaged", &Settings::keeps_damaged);
  nb::class_<RandomCrop>(module, "RandomCrop")
      .def(nb::init<>())
      .def_rw("scale", &RandomCrop::scale)
      .def_rw("ratio", &RandomCrop::ratio);
  nb::class_<Augmentation>(module, "Augmentation")
      .def(nb::init<>())
      .def("check", &Augmentation::check)
      .def_rw("crop", &Augmentation::crop)
      .def_rw("flip", &Augmentation::flip);
}

}  // namespace

void bind_options(nb::module_& module) {
  bind_choices(module);
  bind_tensor_options(module);
  nb::class_<DecodeOptions>(module, "DecodeOptions")
      .def(nb::init<>())
      .def_rw("format", &DecodeOptions::format)
      .def_rw("auto_orient", &DecodeOptions::auto_orient)
      .def_rw("to_srgb", &DecodeOptions::to_srgb)
      .def_rw("max_pixels", &DecodeOptions::max_pixels)
      .def_rw("as_pillow", &DecodeOptions::as_pillow);
  nb::class_<MedianOptions>(module, "MedianOptions")
      .def(nb::init<>())
      .def_rw("radius", &MedianOptions::radius)
      .def_rw("radius_x", &MedianOptions::radius_x)
      .def_rw("radius_y", &MedianOptions::radius_y)
      .def_rw("border", &MedianOptions::border)
      .def_rw("replace", &MedianOptions::replace)
      .def_rw("threshold", &MedianOptions::threshold);
  nb::class_<BilateralOptions>(module, "BilateralOptions")
      .def(nb::init<>())
      .def_rw("radius", &BilateralOptions::radius)
      .def_rw("sigma_space", &BilateralOptions::sigma_space)
      .def_rw("sigma_color", &BilateralOptions::sigma_color)
      .def_rw("border", &BilateralOptions::border)
      .def_rw("strength", &BilateralOptions::strength)
      .def_rw("history", &BilateralOptions::history)
      .def_rw("amount", &BilateralOptions::amount);
  nb::class_<JointBilateralOptions>(module, "JointBilateralOptions")
      .def(nb::init<>())
      .def_rw("radius", &JointBilateralOptions::radius)
      .def_rw("sigma_space", &JointBilateralOptions::sigma_space)
      .def_rw("sigma_guide", &JointBilateralOptions::sigma_guide)
      .def_rw("sigma_value", &JointBilateralOptions::sigma_value)
      .def_rw("zero_is_hole", &JointBilateralOptions::zero_is_hole)
      .def_rw("fill_holes", &JointBilateralOptions::fill_holes);
  nb::class_<ResizeKeywords>(module, "ResizeOptions")
      .def(nb::init<>())
      .def_rw("width", &ResizeKeywords::width)
      .def_rw("height", &ResizeKeywords::height)
      .def_rw("factor", &ResizeKeywords::factor)
      .def_rw("method", &ResizeKeywords::method)
      .def_rw("fit", &ResizeKeywords::fit)
      .def_rw("size_multiple", &ResizeKeywords::size_multiple)
      .def_rw("crop_left", &ResizeKeywords::crop_left)
      .def_rw("crop_right", &ResizeKeywords::crop_right)
      .def_rw("crop_top", &ResizeKeywords::crop_top)
      .def_rw("crop_bottom", &ResizeKeywords::crop_bottom)
      .def_rw("video_direction", &ResizeKeywords::video_direction)
      .def_rw("bar_color", &ResizeKeywords::bar_color);
  nb::class_<MaskOptions>(module, "MaskOptions")
      .def(nb::init<>())
      .def_rw("mode", &MaskOptions::mode)
      .def_rw("color", &MaskOptions::color)
      .def_rw("block", &MaskOptions::block);
  nb::class_<EncodeOptions>(module, "EncodeOptions")
      .def(nb::init<>())
      .def_rw("quality", &EncodeOptions::quality)
      .def_rw("subsampling", &EncodeOptions::subsampling)
      .def_rw("restart_interval", &EncodeOptions::restart_interval)
      .def_rw("optimize_huffman", &EncodeOptions::optimize_huffman)
      .def_rw("progressive", &EncodeOptions::progressive)
      .def_rw("tune", &EncodeOptions::tune)
      .def_rw("background", &EncodeOptions::background)
      .def_rw("metadata", &EncodeOptions::metadata)
      .def_rw("max_frame_bytes", &EncodeOptions::max_frame_bytes);
}

}  // namespace cudaimage::python
