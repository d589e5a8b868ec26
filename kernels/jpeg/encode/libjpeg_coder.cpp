#include "kernels/jpeg/encode/libjpeg_coder.hpp"

#include <algorithm>
#include <new>

#include <jerror.h>

#include "kernels/core/grid.hpp"

namespace cudaimage::jpeg::encoder {
namespace {

constexpr int kMaxStripRows = 2 * kBlockSide;

J_COLOR_SPACE pixel_layout(Format format) {
  switch (format) {
    case Format::RGB:
      return JCS_EXT_RGB;
    case Format::BGR:
      return JCS_EXT_BGR;
    case Format::RGBx:
      return JCS_EXT_RGBX;
    case Format::BGRx:
      return JCS_EXT_BGRX;
    case Format::xRGB:
      return JCS_EXT_XRGB;
    case Format::xBGR:
      return JCS_EXT_XBGR;
    default:
      return JCS_UNKNOWN;
  }
}

// libjpeg reads whole blocks, from planes of their own. Returns the plane's row if it is like that already.
uint8_t* padded_row(const ComponentView& plane, int y, int padded_width, uint8_t* spare) {
  uint8_t* row = plane.at(0, std::min(y, plane.height - 1));
  if (plane.step == 1 && plane.width >= padded_width) return row;
  const int width = std::min(plane.width, padded_width);
  copy_grid({spare, 1, 0}, {row, plane.step, 0}, width, 1);
  std::fill(spare + width, spare + padded_width, spare[width - 1]);
  return spare;
}

void copy_component(Compressor& jpeg, const Frame& frame, int component, jvirt_barray_ptr array) {
  for (int row = 0; row < frame.blocks_down(component); ++row) {
    JBLOCKROW blocks = *jpeg.call(jpeg->mem->access_virt_barray, array, row, 1, TRUE);
    for (int column = 0; column < frame.blocks_across(component); ++column) {
      const int16_t* levels = frame.block_at(component, column, row);
      for (int index = 0; index < kBlockSize; ++index) blocks[column][kZigzag[index]] = levels[index];
    }
  }
}

void set_quantization(Compressor& jpeg, const Frame& frame, const Quantization& quantization) {
  constexpr int kUnscaled = 100;
  for (int component = 0; component < frame.component_count; ++component) {
    const int slot = jpeg->comp_info[component].quant_tbl_no = quantization.slot_of(component);
    std::array<unsigned, kBlockSize> steps{};
    std::ranges::copy(quantization.steps[slot], steps.begin());
    jpeg.call(jpeg_add_quant_table, slot, steps.data(), kUnscaled, TRUE);
  }
}

jpeg_scan_info scan_info(const Frame& frame, const ScanSpec& scan) {
  return {scan.component_count(frame),
          {scan.first_component(), 1, 2},
          scan.first,
          scan.last,
          scan.refines ? scan.low_bit + 1 : 0,
          scan.low_bit};
}

}  // namespace

void LibjpegCoder::Destination::start_at(size_t offset) {
  constexpr size_t kLeastRoom = 16384;
  if (bytes.size() < offset + kLeastRoom) bytes.resize(offset + offset / 2 + kLeastRoom);
  next_output_byte = bytes.data() + offset;
  free_in_buffer = bytes.size() - offset;
}

boolean LibjpegCoder::Destination::grow(j_compress_ptr info) {
  auto& destination = *static_cast<Destination*>(info->dest);
  try {
    destination.start_at(destination.bytes.size());
    return TRUE;
  } catch (const std::bad_alloc&) {
    info->err->msg_code = JERR_OUT_OF_MEMORY;
  }
  info->err->error_exit(reinterpret_cast<j_common_ptr>(info));
  return FALSE;
}

void LibjpegCoder::configure(Compressor& jpeg, const Frame& frame, const Coding& coding,
                             const Bytes& opening) {
  destination_.init_destination = destination_.term_destination = [](j_compress_ptr) {};
  destination_.empty_output_buffer = Destination::grow;
  destination_.start_at(opening.size() - kMarkerBytes);  // the opening will replace libjpeg's SOI
  jpeg->dest = &destination_;
  jpeg->image_width = frame.width;
  jpeg->image_height = frame.height;
  jpeg->input_components = frame.component_count;
  jpeg->in_color_space = frame.component_count == 1 ? JCS_GRAYSCALE : JCS_YCbCr;
  jpeg.call(jpeg_set_defaults);
  set_quantization(jpeg, frame, *coding.quantization);
  jpeg->comp_info[0].h_samp_factor = frame.luma_across;
  jpeg->comp_info[0].v_samp_factor = frame.luma_down;
  jpeg->write_JFIF_header = FALSE;
  jpeg->dct_method = JDCT_ISLOW;
  jpeg->restart_interval = coding.restart_interval;
  jpeg->optimize_coding = coding.fits_huffman;
  if (!coding.script.is_progressive()) return;
  for (int index = 0; index < coding.script.count; ++index)
    scans_[index] = scan_info(frame, coding.script.scans[index]);
  jpeg->scan_info = scans_.data();
  jpeg->num_scans = coding.script.count;
}

std::span<const uint8_t> LibjpegCoder::finish(Compressor& jpeg, const Bytes& opening) {
  jpeg.call(jpeg_finish_compress);
  std::ranges::copy(opening, destination_.bytes.begin());
  return {destination_.bytes.data(), destination_.next_output_byte};
}

bool LibjpegCoder::reads_pixels_of(const ImageView& image) {
  return pixel_layout(image.format) != JCS_UNKNOWN && image.colorimetry.full_range;
}

std::span<const uint8_t> LibjpegCoder::code_pixels(const ImageView& image, const Frame& frame,
                                                   const Coding& coding, const Bytes& opening) {
  Compressor jpeg;
  configure(jpeg, frame, coding, opening);
  jpeg->in_color_space = pixel_layout(image.format);
  jpeg->input_components = image.info().components[0].step;
  jpeg.call(jpeg_start_compress, TRUE);
  const Plane& pixels = image.planes[0];
  JSAMPROW rows[kMaxStripRows];
  for (int top = 0; top < frame.height; top += kMaxStripRows) {
    const int count = std::min(kMaxStripRows, frame.height - top);
    for (int row = 0; row < count; ++row) rows[row] = pixels.data + (top + row) * pixels.stride;
    jpeg.call(jpeg_write_scanlines, rows, count);
  }
  return finish(jpeg, opening);
}

std::span<const uint8_t> LibjpegCoder::code_planes(const Frame& frame, const Coding& coding,
                                                   const Bytes& opening) {
  Compressor jpeg;  // a used one would keep its optimised tables
  configure(jpeg, frame, coding, opening);
  jpeg->raw_data_in = TRUE;
  jpeg.call(jpeg_start_compress, TRUE);
  JSAMPROW rows[3][kMaxStripRows];
  JSAMPARRAY planes[] = {rows[0], rows[1], rows[2]};
  for (int mcu_row = 0; mcu_row < frame.mcus_down; ++mcu_row) {
    for (int index = 0; index < frame.component_count; ++index) {
      const int width = jpeg->comp_info[index].width_in_blocks * kBlockSide;
      const int height = frame.blocks_down_mcu(index) * kBlockSide;
      strips_[index].resize(width * height);
      for (int row = 0; row < height; ++row) {
        rows[index][row] =
            padded_row(frame.planes[index], mcu_row * height + row, width, &strips_[index][row * width]);
      }
    }
    jpeg.call(jpeg_write_raw_data, planes, frame.luma_down * kBlockSide);
  }
  return finish(jpeg, opening);
}

std::span<const uint8_t> LibjpegCoder::code_coefficients(const Frame& frame, const Coding& coding,
                                                         const Bytes& opening) {
  Compressor jpeg;
  configure(jpeg, frame, coding, opening);
  jvirt_barray_ptr arrays[3] = {};
  for (int index = 0; index < frame.component_count; ++index) {
    const int down = frame.blocks_down_mcu(index);
    arrays[index] =
        jpeg.call(jpeg->mem->request_virt_barray, JPOOL_IMAGE, TRUE,
                  frame.mcus_across * frame.blocks_across_mcu(index), frame.mcus_down * down, down);
  }
#if JPEG_LIB_VERSION >= 80
  jpeg.call(jpeg_calc_jpeg_dimensions);  // this interface expects them to be copied from a source file
#endif
  jpeg.call(jpeg_write_coefficients, arrays);
  for (int index = 0; index < frame.component_count; ++index) {
    copy_component(jpeg, frame, index, arrays[index]);
  }
  return finish(jpeg, opening);
}

}  // namespace cudaimage::jpeg::encoder
