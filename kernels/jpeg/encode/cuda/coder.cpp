#include "kernels/jpeg/encode/cuda/coder.hpp"

#include <algorithm>

#include "kernels/jpeg/encode/cuda/coefficients.hpp"

namespace cudaimage::jpeg::encoder {
namespace {

// Enough for most photographs. The worst case is over six bytes a sample, too much to hold for every frame in
// flight; so the kernel reports the exact size, and a frame that does not fit is coded again.
size_t likely_scan_bytes(const Frame& frame, int quality) {
  constexpr int kHighQuality = 90;
  constexpr size_t kLaterHeaders = 512;
  return frame.sample_count() / (quality > kHighQuality ? 2 : 4) + kLaterHeaders;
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
  ScanHeaders scan_headers;
};

GpuCoder::GpuCoder(Stream& stream)
    : stream_(stream),
      device_data_(stream, Memory::Device, sizeof(DeviceData)),
      host_data_(stream, Memory::Pinned, sizeof(HostData)) {}

void GpuCoder::upload_tables() {
  if (coding_.quality == uploaded_quality_ && (coding_.fits_huffman || !has_fitted_codes_)) return;
  HostData& host = *host_data_.as<HostData>();
  host.tables = standard_coding_tables(coding_.quality);
  host.specs = standard_huffman_specs();
  static_assert(offsetof(DeviceData, tables) == 0 && offsetof(HostData, tables) == 0);
  stream_.copy({device_data_.data()}, {host_data_.data()}, sizeof host.tables, 1);
  uploaded_quality_ = coding_.quality;
  has_fitted_codes_ = false;
}

void GpuCoder::start_scans(size_t expected_bytes) {
  output_.reserve(scan_offset_ + expected_bytes);
  HostData* host = host_data_.as<HostData>();
  const ScanOutput output{output_.data() + scan_offset_, output_.capacity() - scan_offset_,
                          &host->scan_bytes};
  if (coding_.script.is_progressive())
    return progressive_coder_.code_scans(frame_, exchange_, output, &host->scan_headers);
  code_sequential_scan(frame_, Tiling(frame_, coding_.restart_interval),
                       &device_data_.as<DeviceData>()->tables, exchange_, output, stream_);
}

void GpuCoder::start(const Frame& frame, const Coding& coding, const Bytes& opening) {
  frame_ = frame;
  coding_ = coding;
  header_ = opening;
  DeviceData* device = device_data_.as<DeviceData>();
  HostData* host = host_data_.as<HostData>();
  const auto& trellis = coding.quantization->trellis;
  if (!trellis || !coding.script.is_progressive()) upload_tables();
  if (trellis) quantize_with_trellis(frame, *trellis, stream_);
  if (coding.script.is_progressive()) {
    if (!trellis) quantize_as_libjpeg(frame, &device->tables, stream_);
    progressive_coder_.prepare(frame, coding, &host->scan_headers);
  } else if (coding.fits_huffman) {
    has_fitted_codes_ = true;
    count_symbols(frame, Tiling(frame, coding.restart_interval), &device->tables, &device->counts, stream_);
    fit_tables(&device->counts, frame.table_count(), &device->tables, &host->specs, stream_);
  }
  // The length of fitted tables is not known yet, so the header is put in front of the scan afterwards.
  scan_offset_ = round_up(opening.size() + kMaxCodingSegmentBytes, ScanOutput::kAlignment);
  start_scans(likely_scan_bytes(frame, coding.quality));
}

void GpuCoder::write_later_headers() {
  const ScanHeaders& headers = host_data_.as<HostData>()->scan_headers;
  Bytes segments;
  for (int scan = 1; scan < coding_.script.count; ++scan, segments.clear()) {
    write_scan_segments(frame_, coding_, scan, headers.specs_of(coding_.script, scan), segments);
    std::ranges::copy(segments, output_.data() + scan_offset_ + headers.gaps[scan] - kMarkerBytes);
  }
}

std::span<const uint8_t> GpuCoder::finish() {
  const HostData& host = *host_data_.as<HostData>();
  while (scan_offset_ + host.scan_bytes > output_.capacity()) {
    start_scans(host.scan_bytes);
    stream_.synchronize();
  }
  write_frame_segments(frame_, coding_, header_);
  write_scan_segments(
      frame_, coding_, 0,
      coding_.script.is_progressive() ? host.scan_headers.specs_of(coding_.script, 0) : host.specs, header_);
  write_later_headers();
  uint8_t* file = output_.data() + scan_offset_ - header_.size();
  std::ranges::copy(header_, file);
  return {file, header_.size() + host.scan_bytes};
}

}  // namespace cudaimage::jpeg::encoder
