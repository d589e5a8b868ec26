// The fields of caps, for code that runs at each new size.
//
// Before 1.26, GStreamer looks a field's name up under one lock for the whole process, at which pipelines of
// mixed photos would queue. These take it once for each name and thread. A `name` is a literal.
#pragma once

#include <gst/video/video.h>

#include <optional>

namespace cudaimage::plugin {

struct Fraction {
  int numerator, denominator;

  double value() const { return 1.0 * numerator / denominator; }
};

// Null or nothing without the field; the last three also if it is not fixed.
const GValue* field(const GstStructure* structure, const char* name);
const char* string_field(const GstStructure* structure, const char* name);
std::optional<int> int_field(const GstStructure* structure, const char* name);
std::optional<Fraction> fraction_field(const GstStructure* structure, const char* name);

void set_field(GstStructure* structure, const char* name, const char* value);
void set_field(GstStructure* structure, const char* name, int value);
void set_field(GstStructure* structure, const char* name, Fraction value);
void remove_field(GstStructure* structure, const char* name);

// To `value` or the nearest that the field allows. False without the field.
bool fixate_field(GstStructure* structure, const char* name, const char* value);
bool fixate_field(GstStructure* structure, const char* name, Fraction value);

bool has_feature(const GstCapsFeatures* features, const char* name);

// As gst_video_info_from_caps.
bool read_video_info(const GstCaps* caps, GstVideoInfo& info);

}  // namespace cudaimage::plugin
