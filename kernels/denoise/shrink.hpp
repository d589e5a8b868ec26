// The spatial filter: blocks that overlap by half lose the frequencies that do not stand out from the noise.
#pragma once

#include "kernels/denoise/dct.hpp"

namespace cudaimage::denoising {

// Where the spatial filter reads: the new history, or without one the picture.
struct Source {
  CUDAIMAGE_HOST_DEVICE Source(const Frame& frame, int layer)
      : samples(frame.next.exists() ? means_of(frame.next, frame.layers, layer)
                                    : samples_of(frame.layers, layer)),
        unit(frame.next.exists() ? frame.layers.from_history() : 1),
        inverse_unit(frame.next.exists() ? frame.layers.to_history() : 1),
        noise(frame.starts_afresh() ? frame.noise[layer].alone : frame.noise[layer].with_history) {}

  Samples samples;
  float unit, inverse_unit;  // of its values, in the picture's
  const SpatialNoise& noise;
};

// The share of a picture's noise that is left in the cells around one.
CUDAIMAGE_HOST_DEVICE float variance_left(const Frame& frame, int layer, int cell_x, int cell_y, int reach) {
  if (!frame.next.exists()) return 1;
  const auto at = [&](int x, int y) { return frame.next.variance(layer, cell_x + x, cell_y + y); };
  const float variance =
      at(0, 0) * (1.0F / 3) + (at(-reach, 0) + at(reach, 0) + at(0, -reach) + at(0, reach)) * (1.0F / 6);
  // A codec's noise in one picture has peaks, which need a higher threshold than a mean of many does.
  constexpr float kOfAMean = 0.7F;
  return variance * (kOfAMean + (1 - kOfAMean) * variance);
}

// Between these multiples of the noise's energy, a coefficient goes from dropped to kept.
struct Threshold {
  float dropped, kept;
};

// `inverse_noise` has the reciprocal of the noise's energy in each coefficient. The mean stays.
CUDAIMAGE_HOST_DEVICE Block shrunk(const Block& spectrum, const Block& inverse_noise, Threshold threshold) {
  Block ratios = Block::of([&](int y) { return squared(spectrum.rows[y]) * inverse_noise.rows[y]; });
  ratios.rows[0] = shuffled<1, 1, 2, 3, 4, 5, 6, 7>(ratios.rows[0], ratios.rows[0]);
  // Detail seldom has one frequency alone, so a coefficient's neighbours speak for it. So does the whole
  // block: in texture, many coefficients are about as weak as the noise.
  constexpr float kMostCounted = 6.5F, kBlockWeight = 2.3F;
  const float activity =
      Block::of([&](int y) { return smaller(ratios.rows[y], Row<kBlock>{} + kMostCounted); }).mean();
  const float slope = reciprocal(threshold.kept - threshold.dropped);
  const float offset = (kBlockWeight * (activity - 1) - threshold.dropped) * slope;
  Block result = Block::of([&](int y) {
    const Row<kBlock> own = ratios.rows[y];
    const Row<kBlock> around = shuffled<0, 0, 1, 2, 3, 4, 5, 6>(own, own) +
                               shuffled<1, 2, 3, 4, 5, 6, 7, 7>(own, own) +
                               (ratios.rows[std::max(y - 1, 0)] + ratios.rows[std::min(y + 1, kBlock - 1)]);
    return spectrum.rows[y] * clamped((own + around) * (slope / 5) + offset, 1);
  });
  result.rows[0] = shuffled<8, 1, 2, 3, 4, 5, 6, 7>(result.rows[0], spectrum.rows[0]);
  return result;
}

// Blends a tile's blocks, which lie a cell apart, in rows of kAcross. Each block's thread keeps its bottom
// right quarter, and adds to it what three neighbours have left for it.
template <int kAcross, int kDown>
class Overlap {
 public:
  CUDAIMAGE_HOST_DEVICE Patch<kCell> leave(const Block& block, int index) {
    // Half a sine wave, scaled so that the two blocks over a sample add up to 1.
    const Row<kBlock> window{0.166F, 0.401F, 0.599F, 0.834F, 0.834F, 0.599F, 0.401F, 0.166F};
    return Patch<kCell>::of([&](int y) {
      const Row<kBlock> upper = block.rows[y] * (window * window[y]);
      const Row<kBlock> lower = block.rows[y + kCell] * (window * window[y + kCell]);
      top_left_[y][index] = left_half(upper);
      top_right_[y][index] = right_half(upper);
      bottom_left_[y][index] = left_half(lower);
      return right_half(lower);
    });
  }

  static CUDAIMAGE_HOST_DEVICE bool completes(int index) {
    return index % kAcross < kAcross - 1 && index / kAcross < kDown - 1;
  }

  CUDAIMAGE_HOST_DEVICE Patch<kCell> complete(const Patch<kCell>& own, int index) const {
    return Patch<kCell>::of([&](int y) {
      return own.rows[y] + bottom_left_[y][index + 1] + top_right_[y][index + kAcross] +
             top_left_[y][index + kAcross + 1];
    });
  }

 private:
  using Quarters = Row<kCell>[kCell][kAcross * kDown];

  Quarters top_left_, top_right_, bottom_left_;
};

}  // namespace cudaimage::denoising
