#include "kernels/color/profile.hpp"

#include <lcms2.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>

#include "kernels/runtime/parallel.hpp"

namespace cudaimage::color {
namespace {

template <auto kFree>
struct Free {
  template <class T>
  void operator()(T* object) const {
    kFree(object);
  }
};
using Profile = std::unique_ptr<void, Free<cmsCloseProfile>>;
using Transform = std::unique_ptr<void, Free<cmsDeleteTransform>>;
using Curve = std::unique_ptr<cmsToneCurve, Free<cmsFreeToneCurve>>;

constexpr int kLevels = 256;
constexpr cmsCIExyY kD65 = {0.3127, 0.3290, 1};
constexpr cmsCIExyYTRIPLE kSrgbPrimaries = {{0.64, 0.33, 1}, {0.30, 0.60, 1}, {0.15, 0.06, 1}};
constexpr cmsCIExyYTRIPLE kAdobePrimaries = {{0.64, 0.33, 1}, {0.21, 0.71, 1}, {0.15, 0.06, 1}};

template <class Owner, class T>
Owner must_have(T* made) {
  if (!made) throw std::bad_alloc();
  return Owner(made);
}

Profile open(std::span<const uint8_t> bytes) {
  Profile profile(cmsOpenProfileFromMem(bytes.data(), bytes.size()));
  if (!profile) throw BrokenProfile("the ICC profile is broken");
  return profile;
}

Profile rgb_profile(const cmsCIExyYTRIPLE& primaries, const Curve& curve) {
  const std::array<cmsToneCurve*, 3> curves = {curve.get(), curve.get(), curve.get()};
  return must_have<Profile>(cmsCreateRGBProfile(&kD65, &primaries, curves.data()));
}

Curve gamma_curve(double gamma) { return must_have<Curve>(cmsBuildGamma(nullptr, gamma)); }

// With a fixed date, so that the same picture always gives the same file.
std::vector<uint8_t> save(const Profile& profile, const char* name) {
  const auto text = must_have<std::unique_ptr<cmsMLU, Free<cmsMLUfree>>>(cmsMLUalloc(nullptr, 1));
  cmsMLUsetASCII(text.get(), "en", "US", name);
  cmsWriteTag(profile.get(), cmsSigProfileDescriptionTag, text.get());
  cmsUInt32Number size = 0;
  cmsSaveProfileToMem(profile.get(), nullptr, &size);
  std::vector<uint8_t> bytes(size);
  if (!cmsSaveProfileToMem(profile.get(), bytes.data(), &size)) throw std::bad_alloc();
  constexpr size_t kDateAt = 24;
  constexpr std::array<uint8_t, 12> kYear2000 = {0x07, 0xD0, 0, 1, 0, 1};
  std::ranges::copy(kYear2000, &bytes[kDateAt]);
  return bytes;
}

Transform link(const Profile& from, cmsUInt32Number from_type, const Profile& to, cmsUInt32Number to_type) {
  Transform transform(
      cmsCreateTransform(from.get(), from_type, to.get(), to_type, INTENT_PERCEPTUAL, cmsFLAGS_NOCACHE));
  if (!transform) throw BrokenProfile("the ICC profile does not describe the picture's colours");
  return transform;
}

// Pixels to linear sRGB, which is not clipped.
class Linearizer {
 public:
  Linearizer(const Profile& profile, bool grey)
      : transform_(link(profile, grey ? TYPE_GRAY_FLT : TYPE_RGB_FLT,
                        rgb_profile(kSrgbPrimaries, gamma_curve(1)), TYPE_RGB_FLT)) {}

  std::array<float, 3> operator()(std::array<float, 3> pixel) const {
    std::array<float, 3> linear{};
    cmsDoTransform(transform_.get(), pixel.data(), linear.data(), 1);
    for (float& value : linear) value = std::isnan(value) ? 0 : std::clamp(value, -100.F, 100.F);
    return linear;
  }

 private:
  Transform transform_;
};

int encode_srgb(double linear) {
  const double value = linear <= 0.0031308 ? 12.92 * linear : 1.055 * std::pow(linear, 1 / 2.4) - 0.055;
  return static_cast<int>(std::lround(255 * value));
}

// Curves and a matrix leave the channels apart until their sum. Grey reads as three equal channels.
ProfileTable table_of_shares(const Profile& profile, bool grey) {
  constexpr int kOne = 1 << ProfileTable::kLinearBits;
  const Linearizer linearize(profile, grey);
  const std::array<float, 3> black = linearize({});
  ProfileTable table;
  for (int channel = 0; channel < 3; ++channel) {
    for (int level = 0; level < kLevels; ++level) {
      std::array<float, 3> pixel{};
      pixel[channel] = static_cast<float>(level) / (kLevels - 1);
      const std::array<float, 3> linear = linearize(pixel);
      for (int part = 0; part < 3; ++part) {
        const float share = linear[part] - (channel > 0 ? black[part] : 0);
        table.words.push_back(static_cast<int32_t>(std::lround(std::ldexp(share, ProfileTable::kShareBits))));
      }
    }
  }
  for (int step = 0; step <= kOne; ++step)
    table.words.push_back(encode_srgb(static_cast<double>(step) / kOne));
  return table;
}

// LittleCMS itself interpolates inks on a grid of 17. For RGB it also bends the axes, so every colour has a
// node.
ProfileTable table_of_grid(const Profile& profile, bool inks) {
  const int channels = inks ? 4 : 3, side = inks ? 17 : kLevels;
  const int rows = inks ? side * side * side : side * side;
  const Transform transform = link(profile, inks ? TYPE_CMYK_16 : TYPE_RGB_8,
                                   must_have<Profile>(cmsCreate_sRGBProfile()), TYPE_RGB_8);
  ProfileTable table{side, std::vector<int32_t>(size_t(rows) * side)};
  parallel_for(rows, side, [&](int begin, int end) {
    std::array<uint16_t, size_t{4} * kLevels> deep{};
    std::array<uint8_t, size_t{3} * kLevels> shallow{}, rgb{};
    for (int row = begin; row < end; ++row) {
      for (int column = 0; column < side; ++column) {
        for (int channel = channels - 1, rest = row * side + column; channel >= 0; --channel, rest /= side) {
          if (inks) deep[column * 4 + channel] = (rest % side * 65535 + (side - 1) / 2) / (side - 1);
          if (!inks) shallow[column * 3 + channel] = rest % side;
        }
      }
      cmsDoTransform(transform.get(), inks ? static_cast<void*>(deep.data()) : shallow.data(), rgb.data(),
                     side);
      for (size_t column = 0; column < size_t(side); ++column)
        table.words[size_t(row) * side + column] =
            rgb[3 * column] | rgb[3 * column + 1] << 8 | rgb[3 * column + 2] << 16;
    }
  });
  return table;
}

bool is_srgb(const Profile& profile, bool grey) {
  constexpr int kStep = 15;
  const Transform transform =
      link(profile, grey ? TYPE_GRAY_8 : TYPE_RGB_8, must_have<Profile>(cmsCreate_sRGBProfile()), TYPE_RGB_8);
  const auto stays = [&](std::array<uint8_t, 3> pixel) {
    std::array<uint8_t, 3> result{};
    cmsDoTransform(transform.get(), pixel.data(), result.data(), 1);
    return std::ranges::equal(pixel, result, [](int a, int b) { return std::abs(a - b) <= 1; });
  };
  for (int level = 0; level < kLevels; ++level) {
    if (!stays({uint8_t(level), uint8_t(level), uint8_t(level)})) return false;
  }
  constexpr int kSide = (kLevels - 1) / kStep + 1;
  for (int node = 0; !grey && node < kSide * kSide * kSide; ++node) {
    if (!stays({uint8_t(node % kSide * kStep), uint8_t(node / kSide % kSide * kStep),
                uint8_t(node / kSide / kSide * kStep)}))
      return false;
  }
  return true;
}

Curve curve_of_greys(const Profile& profile, bool grey) {
  const Linearizer linearize(profile, grey);
  std::array<uint16_t, kLevels> values{};
  for (int level = 0; level < kLevels; ++level) {
    const float value = static_cast<float>(level) / (kLevels - 1);
    values[level] = std::lround(65535 * std::clamp(linearize({value, value, value})[1], 0.F, 1.F));
  }
  return must_have<Curve>(cmsBuildTabulatedToneCurve16(nullptr, kLevels, values.data()));
}

}  // namespace

ProfileModel profile_model(std::span<const uint8_t> profile) {
  constexpr size_t kModelAt = 16, kModelBytes = 4;
  if (profile.size() < kModelAt + kModelBytes) return ProfileModel::Other;
  const std::string_view name(reinterpret_cast<const char*>(&profile[kModelAt]), kModelBytes);
  if (name == "GRAY") return ProfileModel::Grey;
  if (name == "RGB ") return ProfileModel::Rgb;
  return name == "CMYK" ? ProfileModel::Cmyk : ProfileModel::Other;
}

const std::vector<uint8_t>& adobe_rgb_profile() {
  static const std::vector<uint8_t> profile =
      save(rgb_profile(kAdobePrimaries, gamma_curve(563.0 / 256)), "Compatible with Adobe RGB (1998)");
  return profile;
}

std::vector<uint8_t> fit_profile(std::span<const uint8_t> profile, bool grey) {
  const ProfileModel model = profile_model(profile);
  if (model == ProfileModel::Cmyk) return {};
  if (model != (grey ? ProfileModel::Rgb : ProfileModel::Grey)) return {profile.begin(), profile.end()};
  try {
    const Curve curve = curve_of_greys(open(profile), !grey);
    if (grey)
      return save(must_have<Profile>(cmsCreateGrayProfile(cmsD50_xyY(), curve.get())),
                  "Grey of an RGB profile");
    return save(rgb_profile(kSrgbPrimaries, curve), "RGB of a grey profile");
  } catch (const BrokenProfile&) {
    return {};
  }
}

std::shared_ptr<const ProfileTable> make_profile_table(std::span<const uint8_t> bytes) {
  const Profile profile = open(bytes);
  const ProfileModel model = profile_model(bytes);
  const bool grey = model == ProfileModel::Grey, inks = model == ProfileModel::Cmyk;
  if (!inks && is_srgb(profile, grey)) return nullptr;
  const bool has_grid = cmsIsTag(profile.get(), cmsSigAToB0Tag) || cmsIsTag(profile.get(), cmsSigDToB0Tag);
  return std::make_shared<const ProfileTable>(inks || (has_grid && !grey) ? table_of_grid(profile, inks)
                                                                          : table_of_shares(profile, grey));
}

}  // namespace cudaimage::color
