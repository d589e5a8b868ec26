// What a model takes, and how a picture gets there.
#pragma once

#include <array>
#include <optional>
#include <span>

#include "cudaimage/types.hpp"

namespace cudaimage::tensor {

inline constexpr int kMaxSide = 8192, kMaxBatch = 65536;
inline constexpr int kOldestPillow = 12, kNewestPillow = 13;
inline constexpr size_t kMaxBatchBytes = size_t{16} << 30;

enum class ChannelOrder { Rgb, Bgr, Grey };
enum class Layout { Nchw, Nhwc };
enum class Type { Float32, Float16, Bfloat16, Uint8 };

struct CUDAIMAGE_API Settings {
  int width = 224, height = 224;
  Fit fit = Fit::Stretch;  // any but Contain
  int resize_short = 0;    // in place of `fit`: as torchvision's Resize and CenterCrop
  uint32_t bar_color = kOpaqueBlack;
  ScaleMethod method = ScaleMethod::Bilinear;
  int pillow = kOldestPillow;  // the major version whose pixels it gives
  ChannelOrder order = ChannelOrder::Rgb;
  Layout layout = Layout::Nchw;
  Type type = Type::Float32;
  std::array<float, 3> mean{0, 0, 0}, deviation{1, 1, 1};  // in the tensor's order of channels
  bool auto_orient = false;
  uint64_t max_pixels = kDefaultMaxPixels;
  int resize_width = 0, resize_height = 0;  // in place of `fit`: to this size, and then the middle
  bool centres_down = false;                // the middle starts at a floored offset, as for CLIP
  bool keeps_damaged = false;               // what is missing of a damaged file is grey

  constexpr int channels() const { return order == ChannelOrder::Grey ? 1 : 3; }
  constexpr int value_bytes() const { return type == Type::Float32 ? 4 : (type == Type::Uint8 ? 1 : 2); }
  size_t slot_bytes() const { return size_t{1} * width * height * channels() * value_bytes(); }

  // Of a batch of `count`.
  std::array<int, 4> shape(int count) const {
    return layout == Layout::Nchw ? std::array{count, channels(), height, width}
                                  : std::array{count, height, width, channels()};
  }

  // These throw std::invalid_argument. The second takes one number, or one for each channel.
  void check(size_t batch) const;
  void normalise_by(std::span<const double> means, std::span<const double> deviations);
};

// The part of a picture that stands for the whole, after any turn.
struct Crop {
  double x, y, width, height;
  bool in_fractions;       // of the picture's sides, else in pixels
  bool may_leave = false;  // the picture, outside which it is black
};

// As torchvision's RandomResizedCrop draws it, from the picture's size and the seed.
struct RandomCrop {
  std::array<double, 2> scale{0.08, 1};           // the least and the most of the area
  std::array<double, 2> ratio{3.0 / 4, 4.0 / 3};  // and of width over height
  uint64_t seed = 0;
};

// How one picture differs from the others, for training.
struct Variation {
  std::optional<Crop> crop{};
  bool flip = false;                        // left and right, last of all
  std::optional<RandomCrop> random_crop{};  // inside `crop`
};

// Draws variations for training. They follow from the seed and the picture's number alone.
struct CUDAIMAGE_API Augmentation {
  std::optional<RandomCrop> crop{};  // its seed is not used
  double flip = 0;                   // a probability

  void check() const;  // throws std::invalid_argument
  Variation draw(uint64_t seed, uint64_t number) const;
};

// The rectangle that the whole picture would cover in its slot. It reaches past the slot where a part is cut
// off.
struct Geometry {
  int picture_width = 0, picture_height = 0;
  double x = 0, y = 0, width = 0, height = 0;
  bool flipped = false;
};

}  // namespace cudaimage::tensor
