#include "benchmarks/nvjpeg_encoder.hpp"

#if CUDAIMAGE_HAVE_NVJPEG
#include "benchmarks/nvjpeg.hpp"

namespace cudaimage::bench {
namespace {

using namespace nvjpeg;

nvjpegChromaSubsampling_t subsampling_of(Format format) {
  if (format == Format::GRAY8) return NVJPEG_CSS_GRAY;
  if (format == Format::Y444) return NVJPEG_CSS_444;
  return format == Format::Y42B ? NVJPEG_CSS_422 : NVJPEG_CSS_420;
}

// One for the process: it is slow to make, and threads may share it.
nvjpegHandle_t shared_library() {
  static nvjpegHandle_t library = [] {
    nvjpegHandle_t made = nullptr;
    check(nvjpegCreateSimple(&made));
    return made;
  }();
  return library;
}

class NvjpegEncoder {
 public:
  NvjpegEncoder(const ImageView& image, const EncodeOptions& settings, std::shared_ptr<Stream> queue)
      : image_(image),
        stream_(std::move(queue)),
        file_(Memory::Pinned, size_t{2} * image.width * image.height) {
    cudaStream_t stream = stream_->handle();
    check(nvjpegEncoderStateCreate(library_, &state_, stream));
    check(nvjpegEncoderParamsCreate(library_, &parameters_, stream));
    check(nvjpegEncoderParamsSetQuality(parameters_, settings.quality, stream));
    check(nvjpegEncoderParamsSetOptimizedHuffman(parameters_,
                                                 settings.optimize_huffman || settings.progressive, stream));
    if (settings.progressive)
      check(nvjpegEncoderParamsSetEncoding(parameters_, NVJPEG_ENCODING_PROGRESSIVE_DCT_HUFFMAN, stream));
    check(nvjpegEncoderParamsSetSamplingFactors(parameters_, subsampling_of(image.format), stream));
  }
  NvjpegEncoder(const NvjpegEncoder&) = delete;
  NvjpegEncoder& operator=(const NvjpegEncoder&) = delete;

  ~NvjpegEncoder() {
    nvjpegEncoderParamsDestroy(parameters_);
    nvjpegEncoderStateDestroy(state_);
  }

  std::span<const uint8_t> encode() {
    check(start());
    size_t size = file_.capacity();
    check(nvjpegEncodeRetrieveBitstream(library_, state_, file_.data(), &size, stream_->handle()));
    stream_->synchronize();
    return {file_.data(), size};
  }

 private:
  nvjpegStatus_t start() {
    if (image_.format == Format::RGB) {
      return nvjpegEncodeImage(library_, state_, parameters_, &planes_, NVJPEG_INPUT_RGBI, image_.width,
                               image_.height, stream_->handle());
    }
#if NVJPEG_VER_MAJOR >= 13
    if (image_.format == Format::NV12) {
      return nvjpegEncode(library_, state_, parameters_, &planes_, NVJPEG_CSS_420, NVJPEG_INPUT_NV12,
                          image_.width, image_.height, stream_->handle());
    }
#endif
    return nvjpegEncodeYUV(library_, state_, parameters_, &planes_, subsampling_of(image_.format),
                           image_.width, image_.height, stream_->handle());
  }

  ImageView image_;
  std::shared_ptr<Stream> stream_;
  Buffer file_;
  nvjpegImage_t planes_ = planes_of(image_);
  nvjpegHandle_t library_ = shared_library();
  nvjpegEncoderState_t state_ = nullptr;
  nvjpegEncoderParams_t parameters_ = nullptr;
};

}  // namespace

EncodeCall nvjpeg_encoder(const ImageView& image, const EncodeOptions& settings,
                          const std::shared_ptr<Stream>& stream) {
  if ((NVJPEG_VER_MAJOR < 13 && image.format == Format::NV12) || settings.tune != Tune::Libjpeg) return {};
  const auto queue = stream ? stream : std::make_shared<Stream>(Backend::Cuda);
  return [encoder = std::make_shared<NvjpegEncoder>(image, settings, queue)] { return encoder->encode(); };
}

}  // namespace cudaimage::bench
#else
cudaimage::bench::EncodeCall cudaimage::bench::nvjpeg_encoder(const ImageView&, const EncodeOptions&,
                                                              const std::shared_ptr<Stream>&) {
  return {};
}
#endif
