// What cameras send, and the files that hold it.
#pragma once

#include "server/common.hpp"
#include "server/settings.hpp"

namespace cudaimage::server {

struct Codec {
  const char* name;  // for people
  const char* stem;  // in the names of elements, and in RTP
  const char* media_type;
};

inline constexpr Codec kMjpeg{"MJPEG", "jpeg", "image/jpeg"}, kH264{"H.264", "h264", "video/x-h264"},
    kH265{"H.265", "h265", "video/x-h265"};
inline constexpr const char* kCodecNames = "H.264, H.265 or MJPEG";

// Of a demuxer's stream or an RTP one. Null for any other.
inline const Codec* codec_in(const GstCaps* caps) {
  constexpr int kJpegPayload = 26;  // RFC 3551 fixes it, so it needs no name
  if (gst_caps_get_size(caps) == 0) return nullptr;
  const GstStructure* fields = gst_caps_get_structure(caps, 0);
  const char* encoding = gst_structure_get_string(fields, "encoding-name");
  for (const Codec* codec : {&kMjpeg, &kH264, &kH265}) {
    if (encoding ? lower_case(encoding) == codec->stem : gst_structure_has_name(fields, codec->media_type))
      return codec;
  }
  int payload = -1;
  gst_structure_get_int(fields, "payload", &payload);
  return !encoding && payload == kJpegPayload ? &kMjpeg : nullptr;
}

// A container has a demuxer, and a bare stream a codec.
struct FileKind {
  const char* demuxer = nullptr;
  const Codec* codec = nullptr;
};

inline FileKind kind_of_file(const Source& file) {
  static const std::map<std::string, FileKind> kKinds = {
      {".avi", {"avidemux"}},       {".mkv", {"matroskademux"}}, {".mov", {"qtdemux"}},
      {".mp4", {"qtdemux"}},        {".m4v", {"qtdemux"}},       {".flv", {"flvdemux"}},
      {".ts", {"tsdemux"}},         {".mts", {"tsdemux"}},       {".m2ts", {"tsdemux"}},
      {".h264", {nullptr, &kH264}}, {".264", {nullptr, &kH264}}, {".h265", {nullptr, &kH265}},
      {".265", {nullptr, &kH265}},  {".hevc", {nullptr, &kH265}}};
  const std::string& path = file.location;
  const auto found = kKinds.find(lower_case(path.substr(std::min(path.rfind('.'), path.size()))));
  return found == kKinds.end() ? FileKind{nullptr, &kMjpeg} : found->second;
}

}  // namespace cudaimage::server
