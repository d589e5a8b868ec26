// The norms that SSIMULACRA2 weighs, in a few milliseconds: the fit scores about 100,000 pictures.
// fit.py checks the result against the `ssimulacra2` package, whose borders this follows.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <vector>

namespace {

constexpr int kScales = 6, kRadius = 5, kTaps = 2 * kRadius + 1;

using Plane = std::vector<float>;

struct Picture {
  int width, height;
  std::array<Plane, 3> channels;
};

Picture to_linear(const uint8_t* rgb, int width, int height) {
  std::array<float, 256> light{};
  for (int value = 0; value < 256; ++value) {
    const double share = value / 255.0;
    light[value] =
        static_cast<float>(share <= 0.04045 ? share / 12.92 : std::pow((share + 0.055) / 1.055, 2.4));
  }
  Picture linear{width, height, {}};
  for (int channel = 0; channel < 3; ++channel) {
    linear.channels[channel].resize(width * height);
    for (int index = 0; index < width * height; ++index)
      linear.channels[channel][index] = light[rgb[3 * index + channel]];
  }
  return linear;
}

Picture halved(const Picture& picture) {
  Picture half{picture.width / 2, picture.height / 2, {}};
  for (int channel = 0; channel < 3; ++channel) {
    half.channels[channel].resize(half.width * half.height);
    for (int y = 0; y < half.height; ++y) {
      const float *top = &picture.channels[channel][2 * y * picture.width], *bottom = top + picture.width;
      float* row = &half.channels[channel][y * half.width];
      for (int x = 0; x < half.width; ++x)
        row[x] = (top[2 * x] + top[2 * x + 1] + bottom[2 * x] + bottom[2 * x + 1]) / 4;
    }
  }
  return half;
}

// Newton's method, which the compiler can vectorise.
float cube_root(float value) {
  auto root = std::bit_cast<float>(std::bit_cast<int32_t>(value) / 3 + 0x2a514067);
  for (int step = 0; step < 3; ++step) root = (2 * root + value / (root * root)) * (1.0F / 3);
  return root;
}

Picture to_xyb(Picture picture) {
  constexpr float kBias = 0.00379307326F, kRootOfBias = 0.155954201F;
  float *red = picture.channels[0].data(), *green = picture.channels[1].data(),
        *blue = picture.channels[2].data();
  for (int index = 0; index < picture.width * picture.height; ++index) {
    const auto cone = [r = red[index], g = green[index], b = blue[index]](float of_red, float of_blue) {
      return cube_root(of_red * r + (1 - of_red - of_blue) * g + of_blue * b + kBias) - kRootOfBias;
    };
    const float l = cone(0.30F, 0.078F), m = cone(0.23F, 0.078F), s = cone(0.243422689F, 0.551809867F);
    red[index] = 7 * (l - m) + 0.42F;
    green[index] = (l + m) / 2 + 0.01F;
    blue[index] = s - (l + m) / 2 + 0.55F;
  }
  return picture;
}

// The Gaussian mean of value(index). Rows are mirrored above and below, and zeros lie left and right.
template <class Value>
Plane blurred(int width, int height, Value value) {
  std::array<float, kTaps> taps{};
  float total = 0;
  for (int tap = 0; tap < kTaps; ++tap)
    total += taps[tap] = std::exp(static_cast<float>((tap - kRadius) * (kRadius - tap)) / 4.5F);
  for (float& tap : taps) tap /= total;
  const auto weigh = [taps, width](const float* __restrict first, int step, float* __restrict sums) {
    for (int x = 0; x < width; ++x) {
      float sum = 0;
      for (int tap = 0; tap < kTaps; ++tap) sum += taps[tap] * first[x + tap * step];
      sums[x] = sum;
    }
  };
  Plane row(width + kTaps), rows((height + kTaps - 1) * width);
  for (int y = -kRadius; y < height + kRadius; ++y) {
    const int start = std::min(std::max(y, -1 - y), 2 * height - 1 - y) * width;
    for (int x = 0; x < width; ++x) row[kRadius + x] = value(start + x);
    weigh(row.data(), 1, &rows[(y + kRadius) * width]);
  }
  for (int y = 0; y < height; ++y) {
    weigh(&rows[y * width], width, row.data());
    std::copy_n(row.data(), width, &rows[y * width]);
  }
  return rows;
}

// The means of the SSIM error, of added edges and of lost edges, and then their 4-norms.
void compare(const float* one, const float* other, int width, int height, double* norms) {
  const Plane mean_one = blurred(width, height, [=](int at) { return one[at]; });
  const Plane mean_other = blurred(width, height, [=](int at) { return other[at]; });
  const Plane products = blurred(width, height, [=](int at) { return one[at] * other[at]; });
  const Plane errors =
      blurred(width, height, [=](int at) { return (one[at] - other[at]) * (one[at] - other[at]); });
  std::array<float, 6> sums{};
  for (int at = 0; at < width * height; ++at) {
    const float shift = (mean_one[at] - mean_other[at]) * (mean_one[at] - mean_other[at]);
    const float common = 2 * (products[at] - mean_one[at] * mean_other[at]) + 0.0009F,
                own = errors[at] - shift;
    const float edge =
        (1 + std::abs(other[at] - mean_other[at])) / (1 + std::abs(one[at] - mean_one[at])) - 1;
    const float faults[] = {std::max((own + shift * common) / (common + own), 0.0F), std::max(edge, 0.0F),
                            std::max(-edge, 0.0F)};
    for (int kind = 0; kind < 3; ++kind) {
      sums[kind] += faults[kind];
      sums[3 + kind] += faults[kind] * faults[kind] * (faults[kind] * faults[kind]);
    }
  }
  for (int kind = 0; kind < 6; ++kind)
    norms[kind] = std::pow(1.0 * sums[kind] / (width * height), kind < 3 ? 1 : 0.25);
}

}  // namespace

// The sides are multiples of 32, from 256. Writes six norms for each channel and scale.
extern "C" void ssimulacra2_norms(const uint8_t* original, const uint8_t* changed, int width, int height,
                                  double* norms) {
  Picture one = to_linear(original, width, height), other = to_linear(changed, width, height);
  for (int scale = 0; scale < kScales; ++scale, one = halved(one), other = halved(other)) {
    const Picture first = to_xyb(one), second = to_xyb(other);
    for (int channel = 0; channel < 3; ++channel) {
      compare(first.channels[channel].data(), second.channels[channel].data(), one.width, one.height,
              norms + 6 * (channel * kScales + scale));
    }
  }
}
