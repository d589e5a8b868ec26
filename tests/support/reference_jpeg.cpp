#include "tests/support/reference_jpeg.hpp"

#include <cstdio>
#include <cstring>
#include <memory>
#include <stdexcept>

#include <jpeglib.h>

namespace cudaimage::test {
namespace {

jpeg_error_mgr* throwing_errors(jpeg_error_mgr& manager) {
  jpeg_std_error(&manager);
  manager.output_message = [](j_common_ptr) {};
  manager.error_exit = [](j_common_ptr codec) {
    char message[JMSG_LENGTH_MAX];
    codec->err->format_message(codec, message);
    throw std::runtime_error(message);
  };
  return &manager;
}

struct Decompressor {
  jpeg_error_mgr errors{};
  jpeg_decompress_struct codec{};

  Decompressor() {
    codec.err = throwing_errors(errors);
    jpeg_create_decompress(&codec);
  }
  Decompressor(const Decompressor&) = delete;
  Decompressor& operator=(const Decompressor&) = delete;
  ~Decompressor() { jpeg_destroy_decompress(&codec); }
};

void read_planes(jpeg_decompress_struct& codec, const ImageView& image) {
  const int group_rows = codec.max_v_samp_factor * DCTSIZE;
  const size_t stride = round_up<size_t>(codec.image_width, 32);
  Bytes group(3 * group_rows * stride);
  std::vector<JSAMPROW> rows(3 * group_rows);
  for (size_t row = 0; row < rows.size(); ++row) rows[row] = &group[row * stride];
  JSAMPARRAY planes[] = {&rows[0], &rows[group_rows], &rows[2 * group_rows]};
  for (int group_index = 0; codec.output_scanline < codec.output_height; ++group_index) {
    jpeg_read_raw_data(&codec, planes, group_rows);
    for (int index = 0; index < 3; ++index) {
      const ComponentView part = image.component(index);
      const int height = codec.comp_info[index].v_samp_factor * DCTSIZE;
      for (int row = 0; row < height && group_index * height + row < part.height; ++row) {
        std::memcpy(part.at(0, group_index * height + row), planes[index][row], part.width);
      }
    }
  }
}

// As djpeg writes CMYK to a PPM file.
void read_cmyk_as_rgb(jpeg_decompress_struct& codec, const ImageView& image) {
  Bytes inks(4 * size_t{codec.output_width});
  JSAMPROW row = inks.data();
  for (int y = 0; y < image.height; ++y) {
    jpeg_read_scanlines(&codec, &row, 1);
    for (int x = 0; x < image.width; ++x) {
      for (int index = 0; index < 3; ++index) {
        set_sample(image, index, x, y, (inks[4 * x + index] * inks[4 * x + 3] + 127) / 255);
      }
    }
  }
}

}  // namespace

void share_huffman_tables(jpeg_compress_struct& codec) {
  for (int index = 0; index < codec.num_components; ++index) {
    codec.comp_info[index].dc_tbl_no = codec.comp_info[index].ac_tbl_no = 0;
  }
}

Bytes reference_encode(const ImageView& image, const ReferenceJpegSettings& settings) {
  jpeg_error_mgr errors{};
  jpeg_compress_struct codec{};
  codec.err = throwing_errors(errors);
  jpeg_create_compress(&codec);
  const std::unique_ptr<jpeg_compress_struct, void (*)(j_compress_ptr)> owner(&codec, jpeg_destroy_compress);
  unsigned char* data = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&codec, &data, &size);
  codec.image_width = image.width;
  codec.image_height = image.height;
  codec.input_components = image.info().component_count;
  codec.in_color_space = image.format == Format::GRAY8 ? JCS_GRAYSCALE
                         : image.format == Format::RGB ? JCS_RGB
                                                       : JCS_CMYK;
  jpeg_set_defaults(&codec);
  jpeg_set_quality(&codec, settings.quality, TRUE);
  for (int index = 0; codec.num_components > 1 && index < codec.num_components; ++index) {
    codec.comp_info[index].h_samp_factor = settings.sampling[index][0];
    codec.comp_info[index].v_samp_factor = settings.sampling[index][1];
  }
  codec.dct_method = JDCT_ISLOW;
  codec.restart_interval = settings.restart_interval;
  codec.optimize_coding = settings.optimize;
  if (settings.progressive) jpeg_simple_progression(&codec);
  if (settings.adjust) settings.adjust(codec);
  jpeg_start_compress(&codec, TRUE);
  for (int y = 0; y < image.height; ++y) {
    JSAMPROW row = image.component(0).at(0, y);
    jpeg_write_scanlines(&codec, &row, 1);
  }
  jpeg_finish_compress(&codec);
  Bytes file(data, data + size);
  std::free(data);
  return file;
}

Picture reference_decode(std::span<const uint8_t> file, Format format) {
  Decompressor owner;
  jpeg_decompress_struct& codec = owner.codec;
  jpeg_mem_src(&codec, file.data(), file.size());
  jpeg_read_header(&codec, TRUE);
  codec.dct_method = JDCT_ISLOW;
  codec.raw_data_out = format_info(format).model == ColorModel::Yuv;
  if (!codec.raw_data_out && codec.num_components != 4) {
    codec.out_color_space = format == Format::RGB ? JCS_RGB : JCS_GRAYSCALE;
  }
  jpeg_start_decompress(&codec);
  Picture picture(format, static_cast<int>(codec.output_width), static_cast<int>(codec.output_height));
  const ImageView image = picture.view();
  if (codec.raw_data_out) {
    read_planes(codec, image);
  } else if (codec.num_components == 4) {
    read_cmyk_as_rgb(codec, image);
  } else {
    for (int y = 0; y < image.height; ++y) {
      JSAMPROW row = image.component(0).at(0, y);
      jpeg_read_scanlines(&codec, &row, 1);
    }
  }
  return picture;
}

bool reference_complains(std::span<const uint8_t> file) {
  Decompressor owner;
  jpeg_decompress_struct& codec = owner.codec;
  try {
    jpeg_mem_src(&codec, file.data(), file.size());
    jpeg_read_header(&codec, TRUE);
    jpeg_read_coefficients(&codec);
    jpeg_finish_decompress(&codec);
  } catch (const std::runtime_error&) {
    return true;
  }
  return owner.errors.num_warnings > 0;
}

Bytes scene_jpeg(int width, int height, unsigned seed, const ReferenceJpegSettings& settings) {
  Random random(seed);
  const Picture scene(Format::RGB, width, height);
  fill_scene(scene.view(), random);
  return reference_encode(scene.view(), settings);
}

}  // namespace cudaimage::test
