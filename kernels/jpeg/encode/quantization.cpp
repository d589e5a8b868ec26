#include "kernels/jpeg/encode/quantization.hpp"

#include <tuple>

#include "kernels/jpeg/encode/perceptual/fitted_model.hpp"
#include "kernels/jpeg/encode/perceptual/tables.hpp"

namespace cudaimage::jpeg::encoder {

QuantTable quant_table(int slot, int quality) {
  const int percent = quality < 50 ? 5000 / std::max(quality, 1) : 200 - 2 * quality;
  QuantTable table = standard_quant_table(slot);
  for (uint16_t& step : table) step = std::clamp((step * percent + 50) / 100, 1, 255);
  return table;
}

ChromaSampling chroma_sampling(const Frame& frame, Format input) {
  const ComponentInfo& chroma = format_info(input).components[1];
  return {frame.luma_across, frame.luma_down, frame.luma_across > 1 << chroma.shift_x,
          frame.luma_down > 1 << chroma.shift_y, frame.component_count == 1};
}

std::shared_ptr<const Quantization> quantization_for(Tune tune, int quality, const ChromaSampling& chroma) {
  // The tables take longer than a small picture does, and each picture of a batch has a new workspace.
  thread_local std::tuple<Tune, int, ChromaSampling> last_wish;
  thread_local std::shared_ptr<const Quantization> last;
  if (const std::tuple wish(tune, quality, chroma); !last || wish != last_wish) {
    last = std::make_shared<const Quantization>(
        tune == Tune::Perceptual ? perceptual_quantization(kFittedModel, quality, chroma)
                                 : Quantization{2, {quant_table(0, quality), quant_table(1, quality)}});
    last_wish = wish;
  }
  return last;
}

}  // namespace cudaimage::jpeg::encoder
