#pragma once

#include "kernels/jpeg/encode/cuda/progressive.hpp"
#include "kernels/jpeg/encode/segments.hpp"

namespace cudaimage::jpeg::encoder {

// Takes one frame at a time from its planes on the device to a file in host memory.
class GpuCoder {
 public:
  explicit GpuCoder(Stream& stream);

  // The frame has room for its coefficients if it is progressive or has a trellis.
  void start(const Frame& frame, const Coding& coding, const Bytes& opening);
  std::span<const uint8_t> finish();

 private:
  struct DeviceData;
  struct HostData;

  void upload_tables();
  void start_scans(size_t expected_bytes);
  void write_later_headers();

  Stream& stream_;
  Scratch device_data_, host_data_;
  Scratch output_{stream_, Memory::Pinned};
  ExchangeMemory exchange_{stream_};
  ProgressiveCoder progressive_coder_{stream_};
  int uploaded_quality_ = -1;
  bool has_fitted_codes_ = false;

  Frame frame_{};
  Coding coding_;
  Bytes header_;
  size_t scan_offset_ = 0;  // in output_
};

}  // namespace cudaimage::jpeg::encoder
