#include "kernels/jpeg/encode/cuda/coder.hpp"

#include <algorithm>

#include "kernels/jpeg/encode/cuda/coefficients.hpp"
#include "kernels/jpeg/encode/cuda/optimize.hpp"

namespace cudaimage::jpeg::encoder {
namespace {

// Enough for most photographs. The worst case is over six bytes a sample, too much to hold for every frame in
// flight; so the kernel reports the exact size, and a frame that does not fit is coded again.
size_t likely_scan_bytes(const Frame& frame, int quality) {
  constexpr int kHighQuality = 90;
  return frame.sample_count() / (quality > kHighQuality ? 2 : 4);
}

}  // namespace

struct GpuCoder::DeviceData {
  CodingTables tables;
  SymbolCounts counts;
};

struct GpuCoder::HostData {
  CodingTables tables;
  HuffmanSpecs specs;
  uint64_t scan_bytes;
};

GpuCoder::GpuCoder(Stream& stream)
    : stream_(stream),
      device_data_(stream, Memory::Device, sizeof(DeviceData)),
      host_data_(stream, Memory::Pinned, sizeof(HostData)) {}

void GpuCoder::upload_tables() {
  if (settings_.quality == uploaded_quality_ && (settings_.optimize_huffman || !has_fitted_codes_)) return;
  HostData& host = *host_data_.as<HostData>();
  host.tables = standard_coding_tables(settings_.quality);
  host.specs = standard_huffman_specs();
  static_assert(offsetof(DeviceData, tables) == 0 && offsetof(HostData, tables) == 0);
  stream_.copy({device_data_.data()}, {host_data_.data()}, sizeof host.tables, 1);
  uploaded_quality_ = settings_.quality;
  has_fitted_codes_ = false;
}

void GpuCoder::start_scan(size_t expected_bytes) {
  output_.reserve(scan_offset_ + expected_bytes);
  const ScanOutput output{output_.data() + scan_offset_, output_.capacity() - scan_offset_,
                          &host_data_.as<HostData>()->scan_bytes};
  scan_coder_.start(frame_, Tiling(frame_, settings_.restart_interval),
                    &device_data_.as<DeviceData>()->tables, output, stream_);
}

void GpuCoder::start(const Frame& frame, const EncodeOptions& settings, const Bytes& opening) {
  frame_ = frame;
  settings_ = settings;
  header_ = opening;
  upload_tables();
  DeviceData* device = device_data_.as<DeviceData>();
  if (settings.progressive) {
    output_.reserve(frame.sample_count() * sizeof(int16_t));
    return compute_coefficients(frame, &device->tables, output_.as<int16_t>(), stream_);
  }
  if (settings.optimize_huffman) {
    has_fitted_codes_ = true;
    count_symbols(frame, Tiling(frame, settings.restart_interval), &device->tables, &device->counts, stream_);
    fit_tables(&device->counts, frame.table_count(), &device->tables, &host_data_.as<HostData>()->specs,
               stream_);
  }
  // The length of fitted tables is not known yet, so the header is put in front of the scan afterwards.
  scan_offset_ = round_up(opening.size() + kMaxCodingSegmentBytes, ScanOutput::kAlignment);
  start_scan(likely_scan_bytes(frame, settings.quality));
}

std::span<const uint8_t> GpuCoder::finish_baseline() {
  const HostData& host = *host_data_.as<HostData>();
  while (scan_offset_ + host.scan_bytes > output_.capacity()) {
    start_scan(host.scan_bytes);
    stream_.synchronize();
  }
  write_coding_segments(frame_, settings_, host.specs, header_);
  uint8_t* file = output_.data() + scan_offset_ - header_.size();
  std::ranges::copy(header_, file);
  return {file, header_.size() + host.scan_bytes};
}

std::span<const uint8_t> GpuCoder::finish() {
  if (!settings_.progressive) return finish_baseline();
  return progressive_coder_.code_coefficients(frame_, output_.as<int16_t>(), settings_, header_);
}

}  // namespace cudaimage::jpeg::encoder
