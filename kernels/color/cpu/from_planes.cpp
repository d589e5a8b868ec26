#include <span>

#include "kernels/color/from_planes_run.hpp"
#include "kernels/color/to_srgb_run.hpp"
#include "kernels/runtime/parallel.hpp"

namespace cudaimage::color {
namespace {

constexpr int kRowsInTask = 32;

CUDAIMAGE_VECTORIZED void convert_rgb_rows(const RgbConversion& conversion, int begin, int end) {
  for (int y = begin; y < end; ++y) {
    for (int x = 0; x < conversion.target.width; x += kRunPixels) convert_rgb_run(conversion, x, y);
  }
}

void convert_component_rows(const YuvConversion& conversion, const ComponentConversion& part, int begin,
                            int end) {
  for (int y = begin; y < end; ++y) {
    for (int x = 0; x < part.target.width; x += kRunPixels) convert_component_run(conversion, part, x, y);
  }
}

}  // namespace

void convert_on_cpu(const SrgbConversion& conversion) {
  parallel_for(conversion.planes[0].height, kRowsInTask, [&](int begin, int end) {
    for (int y = begin; y < end; ++y) {
      for (int x = 0; x < conversion.planes[0].width; x += kRunPixels) convert_srgb_run(conversion, x, y);
    }
  });
}

void convert_on_cpu(const RgbConversion& conversion) {
  parallel_for(conversion.target.height, kRowsInTask,
               [&](int begin, int end) { convert_rgb_rows(conversion, begin, end); });
}

void convert_on_cpu(const YuvConversion& conversion) {
  for (const ComponentConversion& part : std::span(conversion.components).first(conversion.component_count)) {
    parallel_for(part.target.height, kRowsInTask,
                 [&](int begin, int end) { convert_component_rows(conversion, part, begin, end); });
  }
}

}  // namespace cudaimage::color
