// The fields of an interlaced frame, sample by sample, and not through ImageView::field.
#pragma once

#include "tests/support/picture.hpp"

namespace cudaimage::test {

// The even (parity 0) or odd rows of one component, as a grey picture.
inline Picture field_of(const ImageView& frame, int component, int parity) {
  const ComponentView part = frame.component(component);
  return painted(frame.info().sample_bytes == 1 ? Format::GRAY8 : Format::GRAY16_LE, part.width,
                 (part.height + 1 - parity) / 2,
                 [&](int, int x, int y) { return sample(frame, component, x, 2 * y + parity); });
}

// The same of all components. Chroma has enough rows unless the height is 4n+2 in 4:2:0.
inline Picture field_of(const ImageView& frame, int parity) {
  return painted(
      frame.format, frame.width, (frame.height + 1 - parity) / 2,
      [&](int component, int x, int y) { return sample(frame, component, x, 2 * y + parity); },
      frame.colorimetry);
}

// Calls check(component, parity) for each field of each component that has rows in `frame`.
template <class Check>
void for_each_grey_field(const ImageView& frame, Check check) {
  for (int component = 0; component < frame.info().component_count; ++component) {
    for (int parity = 0; parity < std::min(frame.component(component).height, 2); ++parity)
      check(component, parity);
  }
}

}  // namespace cudaimage::test
