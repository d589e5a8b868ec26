#pragma once

#include "kernels/jpeg/encode/segments.hpp"
#include "kernels/jpeg/libjpeg.hpp"

namespace cudaimage::jpeg::encoder {

// The CPU backend's coder.
// Each call gives a whole file that starts with `opening`, valid until the next call.
class LibjpegCoder {
 public:
  // Whether libjpeg converts the image's colours as we do. It is faster, as its rows stay in the cache.
  static bool reads_pixels_of(const ImageView& image);

  std::span<const uint8_t> code_pixels(const ImageView& image, const Frame& frame, const Coding& coding,
                                       const Bytes& opening);

  std::span<const uint8_t> code_planes(const Frame& frame, const Coding& coding, const Bytes& opening);

  std::span<const uint8_t> code_coefficients(const Frame& frame, const Coding& coding, const Bytes& opening);

 private:
  // Grows as libjpeg fills it.
  struct Destination : jpeg_destination_mgr {
    Bytes bytes;

    void start_at(size_t offset);
    static boolean grow(j_compress_ptr info);
  };

  void configure(Compressor& jpeg, const Frame& frame, const Coding& coding, const Bytes& opening);
  std::span<const uint8_t> finish(Compressor& jpeg, const Bytes& opening);

  Destination destination_{};
  Bytes strips_[3];
  std::array<jpeg_scan_info, kMaxScans> scans_{};
};

}  // namespace cudaimage::jpeg::encoder
