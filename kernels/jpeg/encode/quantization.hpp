#pragma once

#include <algorithm>
#include <memory>
#include <optional>

#include "kernels/jpeg/encode/frame.hpp"
#include "kernels/jpeg/encode/perceptual/trellis.hpp"

namespace cudaimage::jpeg::encoder {

struct TrellisTables {
  TrellisTable components[3];
};

struct ChromaSampling {
  int across = 1, down = 1;                             // luma samples for each chroma sample
  bool averaged_across = false, averaged_down = false;  // from the input's finer chroma
  bool is_absent = false;

  bool operator==(const ChromaSampling&) const = default;
};

struct Quantization {
  int table_count;
  std::array<QuantTable, 3> steps{};
  std::optional<TrellisTables> trellis{};  // without one, coefficients are rounded as in libjpeg

  int slot_of(int component) const { return std::min(component, table_count - 1); }
};

// libjpeg's scale, limited to the 8 bits of a baseline file.
QuantTable quant_table(int slot, int quality);

// `input` is the format that the frame's planes were made from.
ChromaSampling chroma_sampling(const Frame& frame, Format input);

std::shared_ptr<const Quantization> quantization_for(Tune tune, int quality, const ChromaSampling& chroma);

}  // namespace cudaimage::jpeg::encoder
