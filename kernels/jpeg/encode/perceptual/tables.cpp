#include "kernels/jpeg/encode/perceptual/tables.hpp"

#include <algorithm>
#include <cmath>

namespace cudaimage::jpeg::encoder {
namespace {

template <size_t kCount>
double interpolate(double at, const std::array<double, kCount>& knots,
                   const std::array<double, kCount>& values) {
  const size_t right = std::upper_bound(knots.begin() + 1, knots.end() - 1, at) - knots.begin();
  const double share = (at - knots[right - 1]) / (knots[right] - knots[right - 1]);
  return std::lerp(values[right - 1], values[right], std::clamp(share, 0.0, 1.0));
}

int to_fixed(double value, int unit = kUnit) { return static_cast<int>(std::lround(value * unit)); }

void price_symbols(const ComponentModel& model, TrellisTable& table) {
  table.size_bits = to_fixed(std::max(model.size_bits, 0.0));
  for (int size = 0; size < kPricedSizes; ++size) {
    const double slope = std::max(model.run_bits + size * model.run_size_bits, 0.0);
    for (int run = 0; run < kBlockSize; ++run)
      table.run_bits[size][run] =
          std::clamp(to_fixed(model.code_bits + slope * std::log2(1 + run), kRunBitsUnit), 0, 255);
  }
}

void set_masking(const ComponentModel& model, bool is_luma, TrellisTable& table) {
  constexpr int kEnergyOfVariance = kDctGain * kDctGain * kBlockSize;
  const int usual_variance = is_luma ? 40 : 3;
  table.energy_floor = to_fixed(std::exp2(model.energy_floor), kEnergyOfVariance);
  table.log_usual_energy = rough_log2(table.energy_floor + usual_variance * kEnergyOfVariance);
  table.by_low = to_fixed(model.by_low);
  table.by_high = to_fixed(model.by_high);
  table.by_mean = to_fixed(model.by_mean);
  table.tilt_by_low = to_fixed(model.tilt_by_low);
  table.tilt_by_high = to_fixed(model.tilt_by_high);
}

// `across` and `down` stretch the frequencies to those that the model counts in.
void set_steps(const ComponentModel& model, double scale, double across, double down,
               const ChromaSampling& sharpened, QuantTable& steps, TrellisTable& table) {
  constexpr double kMiddleRadius = 2.5, kTiltSpan = 4, kHighRadius = 7, kMostSharpened = 60;
  const double offset = model.full_size_step * std::log2(across * down) / 2;
  for (int index = 0; index < kBlockSize; ++index) {
    const int column = kZigzag[index] % kBlockSide, row = kZigzag[index] / kBlockSide;
    const double radius = std::min(std::hypot(column * across, row * down), kModelRadii.back());
    const double power = std::lerp(model.low_power, model.high_power, (radius - 1) / (kHighRadius - 1));
    const double wanted =
        offset + (index == 0 ? model.dc_step + scale * model.dc_power
                             : interpolate(radius, kModelRadii, model.ac_steps) + scale * power);
    const int step = steps[kZigzag[index]] =
        static_cast<uint16_t>(std::clamp(std::round(std::exp2(wanted)), 1.0, 255.0));
    const double blurred =
        (sharpened.averaged_across ? column * column : 0) + (sharpened.averaged_down ? row * row : 0);
    const double gain =
        std::exp2(model.sharpening * std::min(blurred, kMostSharpened) / (kHighRadius * kHighRadius));
    const double tilted = (radius - kMiddleRadius) / kTiltSpan;
    table.reciprocals[index] = to_fixed(gain / (kDctGain * step), 1 << kReciprocalPlaces);
    table.radii[index] = static_cast<int16_t>(to_fixed(tilted));
    // An error costs the same, whatever whole number the step became.
    table.log_weights[index] = static_cast<int16_t>(
        to_fixed(model.weight + model.weight_tilt * tilted + 2 * (std::log2(step) - wanted)));
  }
}

double scale_for(const Model& model, int quality, const ChromaSampling& chroma) {
  constexpr double kFinestScale = -16;  // every step is 1
  if (quality == 100) return kFinestScale;
  const auto among = [&](const Scales& scales) { return interpolate(quality, kModelQualities, scales); };
  if (chroma.is_absent) return among(model.grey_scales);
  return std::lerp(among(model.full_size_scales), among(model.subsampled_scales),
                   std::log2(chroma.across * chroma.down) / 2);
}

}  // namespace

Quantization perceptual_quantization(const Model& model, int quality, const ChromaSampling& chroma) {
  constexpr double kOvershoot = 6, kMostOvershoot = 31;  // more helps text, but costs photographs bytes
  const double scale = scale_for(model, quality, chroma);
  Quantization result{.table_count = 3, .trellis = TrellisTables{}};
  for (int index = 0; index < result.table_count; ++index) {
    const ComponentModel& component = model.components[index];
    TrellisTable& table = result.trellis->components[index];
    price_symbols(component, table);
    set_masking(component, index == 0, table);
    if (index == 0) {
      set_steps(component, scale, 1, 1, {}, result.steps[index], table);
      table.overshoot = to_fixed(std::min(kOvershoot * std::exp2(scale), kMostOvershoot), 1);
    } else {
      set_steps(component, scale, 2.0 / chroma.across, 2.0 / chroma.down, chroma, result.steps[index], table);
    }
  }
  return result;
}

}  // namespace cudaimage::jpeg::encoder
