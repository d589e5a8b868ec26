#include "kernels/jpeg/decode/libjpeg_planes.hpp"

#include <algorithm>
#include <cstring>
#include <new>

#include "kernels/jpeg/libjpeg.hpp"
#include "kernels/jpeg/syntax/markers.hpp"

#include <jerror.h>

namespace cudaimage::jpeg {
namespace {

// Feeds libjpeg SOI, the parts of a layout, and then EOI for as long as it asks. So it never sees the odd
// segments and stray bytes that our own parser forgives.
class PartSource : public jpeg_source_mgr {
 public:
  explicit PartSource(std::span<const ByteSpan> parts) : jpeg_source_mgr{}, parts_(parts) {
    offer(kStart);
    init_source = term_source = [](j_decompress_ptr) {};
    skip_input_data = [](j_decompress_ptr, long) {};
    resync_to_restart = jpeg_resync_to_restart;
    fill_input_buffer = [](j_decompress_ptr info) -> boolean {
      static_cast<PartSource*>(info->src)->offer_next();
      return TRUE;
    };
  }

 private:
  static constexpr uint8_t kStart[] = {marker::kPrefix, marker::kSoi};
  static constexpr uint8_t kEnd[] = {marker::kPrefix, marker::kEoi};

  void offer(ByteSpan bytes) {
    next_input_byte = bytes.data();
    bytes_in_buffer = bytes.size();
  }

  void offer_next() { offer(next_part_ < parts_.size() ? parts_[next_part_++] : ByteSpan(kEnd)); }

  std::span<const ByteSpan> parts_;
  size_t next_part_ = 0;
};

void read_planes(Decompressor& codec, const Frame& frame, const Planes& planes) {
  constexpr int kMostRows = MAX_SAMP_FACTOR * kBlockSide;
  codec.call(jpeg_read_header, TRUE);
  codec->dct_method = JDCT_ISLOW;
  codec->raw_data_out = TRUE;
  codec.call(jpeg_start_decompress);
  std::array<std::array<JSAMPROW, kMostRows>, kMaxComponents> rows{};
  std::array<JSAMPARRAY, kMaxComponents> components{};
  for (int mcu_row = 0; mcu_row < frame.mcus_down(); ++mcu_row) {
    for (int index = 0; index < frame.component_count; ++index) {
      const int height = frame.components[index].sampling_y * kBlockSide;
      for (int row = 0; row < height; ++row) rows[index][row] = planes[index].at(0, mcu_row * height + row);
      components[index] = rows[index].data();
    }
    codec.call(jpeg_read_raw_data, components.data(), frame.max_sampling_y * kBlockSide);
  }
}

void add_warnings(const Decompressor& codec, Findings& findings) {
  for (const int warning : codec.warnings()) {
    switch (warning) {
      case JWRN_NOT_SEQUENTIAL:
        break;
      case JWRN_EXTRANEOUS_DATA:
        findings.add(Finding::SpareBytes);
        findings.add(Finding::BlocksLeftOver);
        break;
      case JWRN_HIT_MARKER:
        findings.add(Finding::CutShort);
        break;
      case JWRN_MUST_RESYNC:
        findings.add(Finding::RestartMarkerLost);
        break;
      case JWRN_BOGUS_PROGRESSION:
        findings.add(Finding::ScanMissing);
        break;
      default:
        findings.add(Finding::InvalidCode);
    }
  }
}

}  // namespace

Findings decode_with_libjpeg(const FileLayout& layout, const Planes& planes) {
  constexpr uint8_t kGrey = 128;
  Findings findings;
  for (int scans = static_cast<int>(layout.parts_through_scan.size()); scans > 0;) {
    PartSource source(std::span(layout.parts).first(layout.parts_through_scan[scans - 1]));
    Decompressor codec;
    codec->src = &source;
    try {
      read_planes(codec, layout.frame, planes);
      add_warnings(codec, findings);
      return findings;
    } catch (const LibjpegError& error) {
      if (error.code() == JERR_OUT_OF_MEMORY) throw std::bad_alloc();
      // The scans before the one that it refused still make a picture.
      findings.add(Finding::ScanMissing);
      scans = std::min(scans, codec->input_scan_number) - 1;
    }
  }
  std::memset(planes[0].data, kGrey, planes_size(layout.frame));
  return findings;
}

}  // namespace cudaimage::jpeg
