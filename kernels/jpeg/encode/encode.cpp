#include "kernels/jpeg/encode/encode.hpp"

#include "kernels/color/convert.hpp"
#include "kernels/core/arguments.hpp"
#include "kernels/jpeg/encode/cuda/coder.hpp"
#include "kernels/jpeg/encode/libjpeg_coder.hpp"
#include "kernels/jpeg/encode/perceptual/quantize.hpp"
#include "kernels/jpeg/encode/planes.hpp"

namespace cudaimage::jpeg {
namespace {

struct EncodeState {
  explicit EncodeState(Stream& stream) : narrowed(stream), planes(stream), coefficients(stream) {}

  Scratch narrowed, planes, coefficients;
  encoder::Bytes opening;
  encoder::LibjpegCoder cpu_coder;
  std::span<const uint8_t> cpu_file;
};

void validate(const ImageView& image, const EncodeOptions& settings) {
  check_layout("input of a JPEG", image, kEncoderFormats);
  check_range("a JPEG's width", image.width, 1, kMaxSide);
  check_range("a JPEG's height", image.height, 1, kMaxSide);
  check_range("a JPEG's quality", settings.quality, 0, 100);
  check_range("a JPEG's restart interval", settings.restart_interval, 0, kMaxRestartInterval);
}

// The same picture in 8 bits. Its colours become JFIF's on the way, which saves a second rounding.
ImageView narrow(const ImageView& image, const EncodeOptions& settings, Scratch& scratch,
                 Workspace& workspace) {
  const ImageView narrowed =
      scratch.reserve_picture(planar_twin(image.format), image.width, image.height,
                              settings.convert_color ? Colorimetry{} : image.colorimetry);
  convert(image, narrowed, settings.background, workspace);
  return narrowed;
}

}  // namespace

Subsampling natural_subsampling(Format format) {
  const FormatInfo& info = format_info(format);
  if (info.model == ColorModel::Grey) return Subsampling::Grey;
  const ComponentInfo& chroma = info.components[1];
  if (info.model == ColorModel::Rgb || chroma.shift_y > 0) return Subsampling::Yuv420;
  constexpr Subsampling kByShift[] = {Subsampling::Yuv444, Subsampling::Yuv422, Subsampling::Yuv411};
  return kByShift[chroma.shift_x];
}

void start_encode(const ImageView& image, const EncodeOptions& settings, const Metadata& metadata,
                  Workspace& workspace) {
  validate(image, settings);
  auto& state = workspace.state<EncodeState>();
  ImageView source =
      image.info().depth.is_deep() ? narrow(image, settings, state.narrowed, workspace) : image;
  if (!settings.convert_color) source.colorimetry = {};
  const bool automatic = settings.subsampling == Subsampling::Auto;
  encoder::Frame frame = encoder::frame_geometry(
      image.width, image.height, automatic ? natural_subsampling(source.format) : settings.subsampling);
  state.opening.clear();
  encoder::write_opening(frame, metadata, state.opening);
  const encoder::Coding coding(frame, source.format, settings);
  const auto& trellis = coding.quantization->trellis;
  const bool on_gpu = workspace.stream().on_gpu();
  if (!on_gpu && !trellis && encoder::LibjpegCoder::reads_pixels_of(source)) {
    state.cpu_file = state.cpu_coder.code_pixels(source, frame, coding, state.opening);
    return;
  }
  encoder::fill_planes(frame, source, settings.background, state.planes, workspace.stream());
  if (trellis || (on_gpu && settings.progressive)) {
    state.coefficients.reserve(frame.sample_count() * sizeof(int16_t));
    frame.coefficients = state.coefficients.as<int16_t>();
  }
  if (on_gpu) {
    workspace.state<encoder::GpuCoder>().start(frame, coding, state.opening);
  } else if (trellis) {
    encoder::quantize_on_cpu(frame, *trellis);
    state.cpu_file = state.cpu_coder.code_coefficients(frame, coding, state.opening);
  } else {
    state.cpu_file = state.cpu_coder.code_planes(frame, coding, state.opening);
  }
}

std::span<const uint8_t> finish_encode(Workspace& workspace) {
  if (workspace.stream().on_gpu()) return workspace.state<encoder::GpuCoder>().finish();
  return workspace.state<EncodeState>().cpu_file;
}

}  // namespace cudaimage::jpeg
