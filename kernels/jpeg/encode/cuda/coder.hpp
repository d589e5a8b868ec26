#pragma once

#include "kernels/jpeg/encode/cuda/scan.hpp"
#include "kernels/jpeg/encode/libjpeg_coder.hpp"

namespace cudaimage::jpeg::encoder {

// Takes one frame at a time from its planes on the device to a file in host memory.
class GpuCoder {
 public:
  explicit GpuCoder(Stream& stream);

  void start(const Frame& frame, const EncodeOptions& settings, const Bytes& opening);
  std::span<const uint8_t> finish();

 private:
  struct DeviceData;
  struct HostData;

  void upload_tables();
  void start_scan(size_t expected_bytes);
  std::span<const uint8_t> finish_baseline();

  Stream& stream_;
  Scratch device_data_, host_data_;
  Scratch output_{stream_, Memory::Pinned};  // the file, or a progressive frame's coefficients
  ScanCoder scan_coder_{stream_};
  LibjpegCoder progressive_coder_;
  int uploaded_quality_ = -1;
  bool has_fitted_codes_ = false;

  Frame frame_{};
  EncodeOptions settings_;
  Bytes header_;
  size_t scan_offset_ = 0;  // in output_
};

}  // namespace cudaimage::jpeg::encoder
