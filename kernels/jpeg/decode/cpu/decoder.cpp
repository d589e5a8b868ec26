#include "kernels/jpeg/decode/cpu/decoder.hpp"

#include <cstring>

#include "kernels/color/from_planes_run.hpp"
#include "kernels/jpeg/decode/libjpeg_planes.hpp"
#include "kernels/runtime/parallel.hpp"

namespace cudaimage::jpeg {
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

void copy_plane(const ComponentView& to, const ComponentView& from) {
  for (int y = 0; y < to.height; ++y) std::memcpy(to.at(0, y), from.at(0, y), to.width);
}

void convert(const Header& header, const Frame& frame, const Planes& planes, const ImageView& output,
             Orientation turn) {
  if (output.info().model == ColorModel::Rgb) {
    const RgbConversion conversion = plan_rgb_conversion(header, frame, planes, output, turn);
    parallel_for(frame.height, kRowsInTask,
                 [&](int begin, int end) { convert_rgb_rows(conversion, begin, end); });
    return;
  }
  for (int index = 0; index < frame.component_count; ++index) {
    if (is_own_plane(header, frame, output, turn, index)) copy_plane(output.component(index), planes[index]);
  }
  const YuvConversion conversion = plan_yuv_conversion(header, frame, planes, output, turn, true);
  for (const ComponentConversion& part : std::span(conversion.components).first(conversion.component_count)) {
    parallel_for(part.target.height, kRowsInTask,
                 [&](int begin, int end) { convert_component_rows(conversion, part, begin, end); });
  }
}

}  // namespace

void CpuDecoder::decode(const Header& header, ByteSpan file, const ImageView& output, Orientation turn) {
  layout_.read(file, FileLayout::Search::Always);
  const Planes planes = reserve_planes(planes_, layout_.frame);
  Findings warned, checked;
  parallel_for(2, 1, [&](int begin, int end) {
    if (begin == 0) warned = decode_with_libjpeg(layout_, planes);
    if (end == 2) checked = checker_.check(layout_, file);
  });
  findings_ = layout_.frame.sequential_huffman() ? checked : warned;
  convert(header, layout_.frame, planes, output, turn);
}

}  // namespace cudaimage::jpeg
