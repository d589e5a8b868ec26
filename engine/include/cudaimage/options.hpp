// The settings of the operations. They mean what the elements' properties of the same names do.
#pragma once

#include <optional>
#include <vector>

#include "cudaimage/types.hpp"

namespace cudaimage {

struct DecodeOptions {
  std::optional<Format> format{};  // by default the file's own planes
  bool auto_orient = false;
  bool to_srgb = false;
  bool scale_samples = true;  // shifts them to the top bits of a format that is wider than the file's
  uint64_t max_pixels = kDefaultMaxPixels;
  bool as_pillow = false;  // which knows no limited range, and without `to_srgb` no profile for CMYK
};

// Which samples take their median: all; those that differ from it by more than the threshold; or those that
// lie more than the threshold above all their neighbours in the picture, or below them all.
enum class Replace { All, Outliers, Specks };

struct MedianOptions {
  int radius = 1;
  int radius_x = -1, radius_y = -1;  // -1 follows `radius`
  Border border = Border::Replicate;
  bool luma_only = false;
  Replace replace = Replace::All;
  std::optional<int> threshold{};  // in the samples' own units; by default 64 at 8 bits
};

enum class Strength { Fixed, Auto };

struct BilateralOptions {
  int radius = 4;
  double sigma_space = 3;
  std::optional<double> sigma_color{};  // in the samples' own units; by default 25 at 8 bits
  Border border = Border::Reflect;
  bool luma_only = false;
  Strength strength = Strength::Fixed;  // Auto measures the noise, and ignores the sigmas
  int history = 0;                      // for a Denoiser: about how many earlier frames count
  double amount = 1;                    // 0 to 4: scales what Auto chooses
};

struct JointBilateralOptions {
  int radius = 4;
  double sigma_space = 3;     // in pixels
  double sigma_guide = 10;    // on the sum of the guide's absolute channel differences
  double sigma_value = 0;     // in the map's units; 0 leaves this term out
  bool zero_is_hole = false;  // NaN and infinity always are
  bool fill_holes = false;    // with the weighted mean of the neighbours, without the value term
};

// The picture is cropped, then turned, then scaled.
struct ResizeOptions {
  int width = 0, height = 0;  // 0 computes a side
  double factor = 1;          // divides both sides if neither is given
  Fit fit = Fit::Pad;
  int size_multiple = 1;  // of computed sides
  ScaleMethod method = ScaleMethod::Area;
  std::optional<Rectangle> crop{};
  Orientation turn = Orientation::Upright;
  bool auto_orient = false;  // turns as the file says, in place of `turn`
  std::optional<Format> format{};
  std::optional<Colorimetry> colorimetry{};
  uint32_t bar_color = kOpaqueBlack;
  uint32_t background = kOpaqueWhite;  // under a picture with alpha, if the result has none
};

enum class MaskMode { Solid, Pixelate };

// In fractions of the picture as viewers show it.
struct Region {
  double x, y, width, height;
};

// In the same fractions. A polygon has 3 to 1,000 of them, and its edges may cross.
struct Corner {
  double x, y;
};
using Polygon = std::vector<Corner>;

struct MaskOptions {
  std::vector<Region> regions{};
  std::vector<Rectangle> areas{};  // in the image's own pixels
  MaskMode mode = MaskMode::Solid;
  uint32_t color = kOpaqueBlack;
  int block = 16;  // the side of Pixelate's blocks
  std::vector<Polygon> polygons{};
};

struct MotionOptions {
  double sensitivity = 0.5;  // 0 to 1
  double min_size = 0.001;   // the smallest moving part that counts, as a share of the picture
  double hold = 2;           // motion ends after so many seconds without any
  std::vector<Region> ignore{};
  std::vector<Polygon> ignore_polygons{};
};

enum class Subsampling { Auto, Yuv420, Yuv422, Yuv444, Yuv411, Grey };

// Picture writes the orientation, the colour space and the aspect ratio. Rights adds the author and the
// copyright, and All adds EXIF, XMP and IPTC.
enum class MetadataChoice { Picture, None, All, Rights };

// Libjpeg gives libjpeg-turbo's bytes. Perceptual gives a smaller file that looks as good, and always fits
// the Huffman tables.
enum class Tune { Libjpeg, Perceptual };

struct EncodeOptions {
  int quality = 85;
  Subsampling subsampling = Subsampling::Auto;
  int restart_interval = 0;  // in MCUs
  bool optimize_huffman = false;
  bool progressive = false;
  bool convert_color = true;           // to full-range BT.601; false takes the samples to be that already
  uint32_t background = kOpaqueWhite;  // under a picture with alpha
  MetadataChoice metadata = MetadataChoice::Picture;
  int max_frame_bytes = 0;  // lowers the quality until the file fits; 0 is no limit
  int bitrate = 0;          // for an Encoder, in kbit/s; 0 is no limit
  Tune tune = Tune::Libjpeg;
};

}  // namespace cudaimage
