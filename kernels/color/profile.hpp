// ICC profiles, through LittleCMS.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <vector>

namespace cudaimage::color {

enum class ProfileModel { Other, Grey, Rgb, Cmyk };

// What the profile's header says. It takes any bytes.
ProfileModel profile_model(std::span<const uint8_t> profile);

const std::vector<uint8_t>& adobe_rgb_profile();

// A profile for a picture of one component or of three, in which greys look as they do in `profile`. That is
// `profile` itself if it fits; empty for inks, and if it is broken.
std::vector<uint8_t> fit_profile(std::span<const uint8_t> profile, bool grey);

// The way from a profile's colours to sRGB.
struct ProfileTable {
  // Each channel's share of linear red, green and blue, and the curve from there to sRGB.
  static constexpr int kLinearBits = 14, kShareBits = 20;
  static constexpr int kCurveAt = 3 * 256 * 3;

  // 0 for shares and a curve. Else the words are a grid of RGB bytes, the last channel changing fastest.
  int grid_side = 0;
  std::vector<int32_t> words;
};

class BrokenProfile : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// With the perceptual intent. Null if the colours are sRGB's already. Throws BrokenProfile.
std::shared_ptr<const ProfileTable> make_profile_table(std::span<const uint8_t> profile);

}  // namespace cudaimage::color
