#include "plugin/elements/downscale/scaled_caps.hpp"

#include <gst/video/video.h>

#include <algorithm>
#include <cmath>

#include "plugin/elements/downscale/scaled_colorimetry.hpp"
#include "plugin/gst/caps_fields.hpp"
#include "plugin/gst/negotiation_error.hpp"
#include "plugin/gst/raw_caps.hpp"
#include "plugin/gst/raw_format.hpp"

namespace cudaimage::plugin {
namespace {

constexpr const char* kPixelAspect = "pixel-aspect-ratio";
constexpr const char* kColorimetry = "colorimetry";
constexpr const char* kChromaSite = "chroma-site";
constexpr const char* kFieldOrder = "field-order";
constexpr const char *kTopFirst = "top-field-first", *kBottomFirst = "bottom-field-first";

CapsPtr with_field(GstCaps* caps, const char* name, const char* value) {
  static const GstStructure* const raw = gst_structure_new_empty("video/x-raw");
  const CapsPtr wanted(gst_caps_new_full(gst_structure_copy(raw), nullptr));
  set_field(gst_caps_get_structure(wanted.get(), 0), name, value);
  gst_caps_set_features_simple(wanted.get(), gst_caps_features_new_any());
  return intersection(caps, wanted.get());
}

bool holds_string(const GValue* value, const char* wanted) {
  if (!GST_VALUE_HOLDS_LIST(value))
    return G_VALUE_HOLDS_STRING(value) && g_strcmp0(g_value_get_string(value), wanted) == 0;
  for (guint index = 0; index < gst_value_list_get_size(value); ++index) {
    if (holds_string(gst_value_list_get_value(value, index), wanted)) return true;
  }
  return false;
}

bool allows_format(GstCaps* caps, Format format) {
  for (guint index = 0; index < gst_caps_get_size(caps); ++index) {
    const GValue* allowed = field(gst_caps_get_structure(caps, index), "format");
    if (!allowed || holds_string(allowed, format_info(format).name)) return true;
  }
  return false;
}

// GStreamer's ranges start at a multiple of their step.
void add_ranges(const GValue* value, std::vector<Lengths::Range>& ranges) {
  if (G_VALUE_HOLDS_INT(value)) {
    ranges.push_back({g_value_get_int(value), g_value_get_int(value)});
  } else if (GST_VALUE_HOLDS_INT_RANGE(value)) {
    ranges.push_back({gst_value_get_int_range_min(value), gst_value_get_int_range_max(value),
                      gst_value_get_int_range_step(value)});
  } else if (GST_VALUE_HOLDS_LIST(value)) {
    for (guint index = 0; index < gst_value_list_get_size(value); ++index) {
      add_ranges(gst_value_list_get_value(value, index), ranges);
    }
  }
}

Lengths lengths_in(const GstStructure* structure, const char* name) {
  std::vector<Lengths::Range> ranges;
  if (const GValue* value = field(structure, name)) add_ranges(value, ranges);
  return ranges.empty() ? Lengths{} : Lengths{ranges};
}

std::string natural_chroma_site(const Colorimetry& unturned, const Mapping& placement) {
  const Colorimetry output = with_natural_siting(unturned, placement);
  const int site = (output.chroma_left ? GST_VIDEO_CHROMA_SITE_H_COSITED : 0) |
                   (output.chroma_top ? GST_VIDEO_CHROMA_SITE_V_COSITED : 0);
  return take_string(gst_video_chroma_site_to_string(site ? static_cast<GstVideoChromaSite>(site)
                                                          : GST_VIDEO_CHROMA_SITE_JPEG));
}

// Sets the field, unless downstream demands something else.
void suggest(GstStructure* structure, const char* name, const std::string& value) {
  if (!fixate_field(structure, name, value.c_str()) && !value.empty())
    set_field(structure, name, value.c_str());
}

// The input's, unless `frame` has the shape in which anamorphic video is shown: the picture then fills it.
Fraction natural_pixel_aspect(const GstVideoInfo& input, Size source, Size frame) {
  constexpr double kBlanking = 0.03;  // BT.601's lines are 720 samples long, and the shape is that of 702
  const Fraction own{input.par_n, input.par_d};
  Fraction filling{};
  if (frame.width == 0 || frame.height == 0 || own.numerator <= 0 ||
      !gst_util_fraction_multiply(source.width, source.height, frame.height, frame.width, &filling.numerator,
                                  &filling.denominator) ||
      !gst_util_fraction_multiply(filling.numerator, filling.denominator, own.numerator, own.denominator,
                                  &filling.numerator, &filling.denominator)) {
    return own;
  }
  const double off_square = std::abs(filling.value() - 1);
  if (off_square > kBlanking || off_square >= std::abs(filling.value() / own.value() - 1)) return own;
  return off_square * frame.width < 1 ? Fraction{1, 1} : filling;
}

SourceShape settle_pixel_aspect(GstStructure* structure, const GstVideoInfo& input, Size source, Size frame) {
  const Fraction natural = natural_pixel_aspect(input, source, frame);
  if (!fixate_field(structure, kPixelAspect, natural)) set_field(structure, kPixelAspect, natural);
  const auto [numerator, denominator] = fraction_field(structure, kPixelAspect).value_or(Fraction{});
  if (numerator <= 0 || input.par_n <= 0) return {source};
  return {source, 1.0 * input.par_n * denominator, 1.0 * input.par_d * numerator};
}

// Tries one of downstream's structures after another, and remembers why they failed.
class Negotiation {
 public:
  Negotiation(GstCaps* input, Size source, Orientation turn, const SizeRequest& request)
      : input_(input), format_(RawFormat::from_caps(input)), source_(source), turn_(turn), request_(request) {
    read_video_info(input, info_);
    if (swaps_sides(turn)) std::swap(info_.par_n, info_.par_d);
  }

  ScaledOutput choose(GstCaps* candidates) {
    std::vector<Format> formats(std::begin(kConverterFormats), std::end(kConverterFormats));
    if (std::ranges::count(formats, format_.layout.format) == 0) formats.push_back(format_.layout.format);
    std::erase_if(formats, [&](Format format) { return !allows_format(candidates, format); });
    for (const Format format : formats_by_merit(format_.layout.format, formats)) {
      const CapsPtr in_format = with_field(candidates, "format", format_info(format).name);
      const std::string colorimetry = natural_colorimetry(info_, format_.layout.format, format);
      const CapsPtr natural = with_field(in_format.get(), kColorimetry, colorimetry.c_str());
      if (!colorimetry.empty()) {
        if (auto output = first_possible(natural.get(), format)) return std::move(*output);
      }
      if (auto output = first_possible(in_format.get(), format)) return std::move(*output);
    }
    throw NegotiationError(failure_.empty()
                               ? "Downstream takes none of the output formats: " + to_string(candidates)
                               : failure_);
  }

 private:
  std::optional<ScaledOutput> first_possible(GstCaps* candidates, Format format) {
    for (guint index = 0; index < gst_caps_get_size(candidates); ++index) {
      if (auto output = fixate(CapsPtr(gst_caps_copy_nth(candidates, index)), format)) return output;
    }
    return std::nullopt;
  }

  std::optional<ScaledOutput> fixate(CapsPtr caps, Format format) {
    GstStructure* structure = gst_caps_get_structure(caps.get(), 0);
    const Lengths widths = lengths_in(structure, "width"), heights = lengths_in(structure, "height");
    const Size frame = request_.fit == Fit::Contain ? Size{} : given_sides(request_, widths, heights);
    const SourceShape shape = settle_pixel_aspect(structure, info_, turned_size(source_, turn_), frame);
    const auto sizing = choose_size(shape, request_, widths, heights);
    if (!sizing) {
      return fail("The properties width=" + std::to_string(request_.width) +
                  " and height=" + std::to_string(request_.height) + " conflict with downstream's caps " +
                  to_string(caps.get()));
    }
    set_field(structure, "width", sizing->size.width);
    set_field(structure, "height", sizing->size.height);
    const ComponentInfo& chroma = format_info(format).components[1];
    const int fields = GST_VIDEO_INFO_IS_INTERLACED(&info_) ? 2 : 1;
    Fitting fitting{shape,
                    turn_,
                    request_,
                    widths,
                    heights,
                    sizing->size,
                    {1 << chroma.shift_x, fields << chroma.shift_y}};
    const Mapping placement = *fitting.place(source_);
    if (!settle_field_order(structure, placement)) {
      return fail("The turn gives " + to_string(input_) + " another field order than that of " +
                  to_string(caps.get()));
    }
    // Both are stated, since their defaults depend on the size.
    if (!settle_colorimetry(structure, format)) {
      return fail("The transfer function and the primaries are not converted, from colorimetry " +
                  take_string(gst_video_colorimetry_to_string(&info_.colorimetry)) + " to that of " +
                  to_string(caps.get()) + ". Use videoconvert gamma-mode=remap primaries-mode=fast for that");
    }
    if (chroma.shift_x > 0)
      suggest(structure, kChromaSite, natural_chroma_site(format_.colorimetry, placement));
    caps = fixate_like_input(input_, std::move(caps));

    const Colorimetry colors = RawFormat::from_caps(caps.get()).colorimetry;
    const bool converts =
        colors.matrix != format_.colorimetry.matrix || colors.full_range != format_.colorimetry.full_range;
    if (converts && std::ranges::count(kConverterFormats, format) == 0) {
      return fail(std::string("Matrix and range cannot be converted into ") + format_info(format).name +
                  ", from " + to_string(input_) + " to " + to_string(caps.get()));
    }
    return ScaledOutput{std::move(caps), std::move(fitting)};
  }

  bool settle_field_order(GstStructure* structure, const Mapping& placement) const {
    const std::optional<bool> was_top_first = states_top_field_first(input_);
    if (!was_top_first) return true;
    const bool swaps =
        GST_VIDEO_INFO_IS_INTERLACED(&info_) && flips_of(turn_).swaps_fields(placement.source.height);
    const char* name = *was_top_first != swaps ? kTopFirst : kBottomFirst;
    suggest(structure, kFieldOrder, name);
    return g_strcmp0(string_field(structure, kFieldOrder), name) == 0;
  }

  bool settle_colorimetry(GstStructure* structure, Format format) const {
    std::optional<std::string> colorimetry = natural_colorimetry(info_, format_.layout.format, format);
    if (const GValue* allowed = field(structure, kColorimetry))
      colorimetry = choose_colorimetry(allowed, *colorimetry);
    if (colorimetry) suggest(structure, kColorimetry, *colorimetry);
    return colorimetry.has_value();
  }

  std::nullopt_t fail(const std::string& cause) {
    if (failure_.empty()) failure_ = cause;
    return std::nullopt;
  }

  GstCaps* input_;
  RawFormat format_;
  GstVideoInfo info_{};
  Size source_;
  Orientation turn_;
  SizeRequest request_;
  std::string failure_;
};

}  // namespace

CapsPtr scalable_caps(GstPadDirection direction, GstCaps* caps, bool may_turn) {
  if (gst_caps_is_any(caps)) return share(caps);
  static const CapsPtr& outputs = *new CapsPtr(raw_template_caps(kConverterFormats));
  CapsPtr resized = without_fields(caps, {"width", "height", kPixelAspect, kChromaSite});
  if (may_turn) resized = without_fields(resized.get(), {kFieldOrder});
  const CapsPtr convertible =
      direction == GST_PAD_SRC ? intersection(resized.get(), outputs.get()) : share(resized.get());
  CapsPtr converted = without_fields(convertible.get(), {"format", kColorimetry});
  if (direction == GST_PAD_SINK) converted = intersection(converted.get(), outputs.get());
  return CapsPtr(gst_caps_merge(resized.release(), converted.release()));
}

std::optional<bool> states_top_field_first(GstCaps* caps) {
  const char* order = string_field(gst_caps_get_structure(caps, 0), kFieldOrder);
  if (g_strcmp0(order, kTopFirst) == 0) return true;
  return g_strcmp0(order, kBottomFirst) == 0 ? std::optional(false) : std::nullopt;
}

ScaledOutput choose_scaled_output(GstCaps* input, Size source, Orientation turn, const SizeRequest& request,
                                  GstCaps* candidates) {
  return Negotiation(input, source, turn, request).choose(candidates);
}

}  // namespace cudaimage::plugin
