#include <gtest/gtest.h>

#include "tests/elements/pipeline.hpp"
#include "tests/support/reference_jpeg.hpp"
#include "tests/support/reference_median.hpp"
#include "tests/support/reference_scale.hpp"

namespace cudaimage::test {
namespace {

std::string line(const std::string& properties, const std::string& downstream = "") {
  return "appsrc name=in ! cudadownscale name=scale " + properties +
         (downstream.empty() ? "" : " ! video/x-raw," + downstream) + " ! appsink name=out sync=false";
}

SamplePtr scale(const std::string& description, const Picture& input, const std::string& more_caps = "") {
  Pipeline pipeline(description);
  const ImageLayout& layout = input.layout();
  pipeline.push(to_buffer(input), raw_caps(layout.format, layout.width, layout.height, more_caps));
  SamplePtr sample = pipeline.pull();
  if (!sample) throw std::runtime_error(description + ": " + pipeline.error());
  return sample;
}

std::string error_of(const std::string& description, BufferPtr buffer, const std::string& caps) {
  Pipeline pipeline(description);
  pipeline.push(std::move(buffer), caps);
  pipeline.finish();
  return pipeline.error();
}

std::string size_of(const SamplePtr& sample) {
  return caps_field(sample, "width") + "x" + caps_field(sample, "height");
}

std::string differs_from_scaled(const ImageView& result, const ImageView& source,
                                ScaleMethod method = ScaleMethod::Area) {
  const Picture expected = reference_scale(source, source.format, result.width, result.height, method);
  return scale_difference(result, expected.view(), method);
}

BufferPtr cropped(const Picture& picture, const Rectangle& area, int index = 0) {
  BufferPtr buffer = to_buffer(picture, index);
  GstVideoCropMeta* crop = gst_buffer_add_video_crop_meta(buffer.get());
  crop->x = area.x;
  crop->y = area.y;
  crop->width = area.width;
  crop->height = area.height;
  return buffer;
}

TEST(Downscale, HalvesEveryFormatAndSizeInOneStream) {
  Pipeline pipeline(line(""));
  int index = 0;
  for (const Format format : kFilterFormats) {
    for (const auto& [width, height] : {std::pair(1, 1), {37, 21}, {64, 16}}) {
      const Picture input = noise_picture(format, width, height, index);
      pipeline.push(to_buffer(input, index++), raw_caps(format, width, height));
      const Picture expected =
          reference_scale(input.view(), format, (width + 1) / 2, (height + 1) / 2, ScaleMethod::Area);
      const Picture result = to_picture(pipeline.pull());
      EXPECT_EQ(result.layout().format, format);
      EXPECT_EQ(scale_difference(result.view(), expected.view(), ScaleMethod::Area), "");
    }
  }
}

TEST(Downscale, SizesComeFromPropertiesOrCaps) {
  struct Case {
    const char *properties, *downstream, *size;
  };
  constexpr Case kCases[] = {
      {"factor=1", "", "160x90"},
      {"factor=4", "", "40x23"},
      {"factor=1000", "", "1x1"},
      {"factor=3 size-multiple=16", "", "48x32"},
      {"width=48", "", "48x27"},
      {"width=50 size-multiple=8", "", "50x32"},
      {"height=180", "", "320x180"},
      {"width=50 height=50", "", "50x50"},
      {"width=64 height=64 fit=contain", "", "64x36"},
      {"width=60 height=60 fit=contain size-multiple=8", "", "56x32"},
      {"width=500 height=500 fit=contain", "", "160x90"},
      {"width=64 height=64 fit=contain", "width=64,height=36", "64x36"},
      {"fit=contain", "width=64,height=64", "64x64"},
      {"", "width=32", "32x18"},
      {"", "height=9", "16x9"},
      {"width=20", "height=20", "20x20"},
      {"", "width=[1,1000],height=[1,1000]", "80x45"},
      {"", "width=[1,48]", "48x27"},
      {"", "width=[128,1000],height=[16,1000]", "128x72"},
      {"", "width={32,96,640}", "96x45"},
      {"", "height=[2,100,2]", "80x46"},
      {"size-multiple=16", "width=[1,60]", "48x32"},
      {"", "pixel-aspect-ratio=2/1", "40x45"},
  };
  const Picture input = noise_picture(Format::I420, 160, 90, 1);
  for (const Case& wanted : kCases) {
    EXPECT_EQ(size_of(scale(line(wanted.properties, wanted.downstream), input)), wanted.size)
        << wanted.properties << " ! " << wanted.downstream;
  }
}

TEST(Downscale, KeepsThePixelAspectRatioUnlessDownstreamDemandsAnother) {
  const Picture input = noise_picture(Format::RGB, 72, 48, 1);
  const SamplePtr kept = scale(line("width=30 height=30 fit=stretch"), input, ",pixel-aspect-ratio=4/3");
  EXPECT_EQ(caps_field(kept, "pixel-aspect-ratio"), "4/3");
  const SamplePtr square =
      scale(line("width=48", "pixel-aspect-ratio=1/1"), input, ",pixel-aspect-ratio=4/3");
  EXPECT_EQ(size_of(square), "48x24");
  EXPECT_EQ(differs_from_scaled(to_picture(square).view(), input.view()), "");
}

TEST(Downscale, AnamorphicVideoFillsAFrameOfItsShapeAsInVideoscale) {
  const Picture input = noise_picture(Format::RGB, 180, 144, 1);
  for (const auto& [aspect, size] : {std::pair("16/15", "width=96,height=72"),
                                     {"64/45", "width=128,height=72"},
                                     {"12/11", "width=160,height=120"}}) {
    const std::string caps = std::string(",pixel-aspect-ratio=") + aspect;
    const SamplePtr ours = scale(line("", size), input, caps);
    const SamplePtr stock =
        scale(std::string("appsrc name=in ! videoscale ! video/x-raw,") + size + " ! appsink name=out", input,
              caps);
    EXPECT_EQ(caps_field(ours, "pixel-aspect-ratio"), caps_field(stock, "pixel-aspect-ratio"));
    EXPECT_EQ(differs_from_scaled(to_picture(ours).view(), input.view()), "") << aspect;
  }
  for (const char* properties : {"", "width=96", "width=90 height=72", "width=64 height=64"})
    EXPECT_EQ(caps_field(scale(line(properties), input, ",pixel-aspect-ratio=16/15"), "pixel-aspect-ratio"),
              "16/15")
        << properties;
  EXPECT_EQ(caps_field(scale(line("width=91 height=72"), input), "pixel-aspect-ratio"), "1/1");
}

TEST(Downscale, TakesVideoscalesNamesForItsMethods) {
  const Picture input = noise_picture(Format::GRAY8, 30, 20, 1);
  for (const auto& [name, method] : {std::pair("nearest-neighbour", ScaleMethod::Nearest),
                                     {"bilinear2", ScaleMethod::Bilinear},
                                     {"catrom", ScaleMethod::Bicubic}})
    EXPECT_EQ(differs_from_scaled(filter_picture(std::string("cudadownscale method=") + name, input).view(),
                                  input.view(), method),
              "");
}

TEST(Downscale, PadsWithBlackOnTheChromaGrid) {
  const Picture input = noise_picture(Format::NV12, 160, 90, 2);
  const Picture padded = to_picture(scale(line("width=48 height=42"), input));
  EXPECT_EQ(differs_from_scaled(padded.view().crop({0, 6, 48, 28}), input.view()), "");
  for (const int y : {0, 5, 34, 41}) {
    EXPECT_EQ(sample(padded.view(), 0, 7, y), 16);
    EXPECT_EQ(sample(padded.view(), 2, 7, y / 2), 128);
  }
  const Picture full_range = to_picture(scale(line("", "width=48,height=42"), input, ",colorimetry=1:4:0:0"));
  EXPECT_EQ(sample(full_range.view(), 0, 0, 0), 0);
}

TEST(Downscale, StretchesOverThinBarsAndRounding) {
  const Picture input = noise_picture(Format::RGB, 160, 90, 3);
  for (const char* properties :
       {"width=48 height=28", "factor=3 size-multiple=16", "width=9 height=40 fit=stretch"}) {
    EXPECT_EQ(differs_from_scaled(to_picture(scale(line(properties), input)).view(), input.view()), "")
        << properties;
  }
}

TEST(Downscale, CoverCutsOffWhatSticksOut) {
  const Picture input = noise_picture(Format::RGBA, 160, 90, 4);
  const Picture square = to_picture(scale(line("width=30 height=30 fit=cover"), input));
  EXPECT_EQ(differs_from_scaled(square.view(), input.view().crop({35, 0, 90, 90})), "");
  const Picture strip = to_picture(scale(line("fit=cover", "width=80,height=10"), input));
  EXPECT_EQ(differs_from_scaled(strip.view(), input.view().crop({0, 35, 160, 20})), "");
}

TEST(Downscale, ContainUnderFixedCapsPadsWithoutEnlarging) {
  const Picture input = noise_picture(Format::RGB, 16, 10, 5);
  const Picture result = to_picture(scale(line("fit=contain", "width=40,height=40"), input));
  EXPECT_EQ(difference(result.view().crop({12, 15, 16, 10}), input.view()), "");
}

TEST(Downscale, FollowsTheCropMetaFromFrameToFrame) {
  const Picture input = noise_picture(Format::BGR, 64, 48, 6);
  Pipeline pipeline(line(""));
  int index = 0;
  for (const Rectangle& area : {Rectangle{3, 5, 40, 20}, {8, 1, 40, 20}, {1, 1, 10, 30}, {0, 0, 64, 48}}) {
    pipeline.push(cropped(input, area, index++), raw_caps(Format::BGR, 64, 48));
    const SamplePtr sample = pipeline.pull();
    EXPECT_EQ(size_of(sample), std::to_string(area.width / 2) + "x" + std::to_string(area.height / 2));
    EXPECT_EQ(differs_from_scaled(to_picture(sample).view(), input.view().crop(area)), "");
    EXPECT_EQ(gst_buffer_get_video_crop_meta(gst_sample_get_buffer(sample.get())), nullptr);
  }
}

TEST(Downscale, TakesTheCropMetaOfVideocrop) {
  const Picture input = noise_picture(Format::I420, 64, 48, 7);
  const Picture result = filter_picture("videocrop left=8 top=4 right=16 bottom=12 ! cudadownscale", input);
  EXPECT_EQ(result.layout().width, 20);
  EXPECT_EQ(differs_from_scaled(result.view(), input.view().crop({8, 4, 40, 32})), "");
}

TEST(Downscale, MovesRegionsWithThePicture) {
  const Picture input = noise_picture(Format::RGB, 100, 60, 8);
  BufferPtr buffer = cropped(input, {20, 10, 80, 40});
  GstVideoRegionOfInterestMeta* face =
      gst_buffer_add_video_region_of_interest_meta(buffer.get(), "face", 40, 0, 20, 30);
  face->id = 7;
  gst_video_region_of_interest_meta_add_param(face, gst_structure_new_empty("detection"));
  gst_buffer_add_video_region_of_interest_meta(buffer.get(), "cut off", 0, 20, 20, 10);
  Pipeline pipeline(line("width=40 height=40"));
  pipeline.push(std::move(buffer), raw_caps(Format::RGB, 100, 60));
  const SamplePtr sample = pipeline.pull();
  GstBuffer* output = gst_sample_get_buffer(sample.get());
  EXPECT_EQ(gst_buffer_get_n_meta(output, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE), 1U);
  GstVideoRegionOfInterestMeta* moved = gst_buffer_get_video_region_of_interest_meta_id(output, 7);
  ASSERT_NE(moved, nullptr);
  EXPECT_EQ(std::tuple(moved->x, moved->y, moved->w, moved->h), std::tuple(10U, 10U, 10U, 10U));
  EXPECT_NE(gst_video_region_of_interest_meta_get_param(moved, "detection"), nullptr);
}

TEST(Downscale, StatesTheColorimetryOfTheInputsSize) {
  const Picture hd = noise_picture(Format::I420, 64, 720, 9);
  const SamplePtr halved = scale(line(""), hd);
  EXPECT_EQ(caps_field(halved, "colorimetry"), "bt709");
  EXPECT_EQ(caps_field(halved, "chroma-site"), "mpeg2");
  const SamplePtr quartered = scale(line("factor=4"), hd);
  EXPECT_EQ(caps_field(quartered, "chroma-site"), "jpeg");
  EXPECT_EQ(differs_from_scaled(to_picture(quartered).view(), hd.view()), "");
  EXPECT_EQ(caps_field(scale(line("factor=4", "chroma-site=mpeg2"), hd), "chroma-site"), "mpeg2");
  const SamplePtr enlarged = scale(line("height=720"), noise_picture(Format::I420, 8, 90, 9));
  EXPECT_EQ(caps_field(enlarged, "colorimetry"), "bt601");
  EXPECT_EQ(caps_field(enlarged, "chroma-site"), "jpeg");
}

TEST(Downscale, ConvertsWhenDownstreamRefusesTheFormat) {
  const Colorimetry limited_709{ColorMatrix::Bt709, false};
  Picture input(ImageLayout::aligned(Format::NV12, 64, 48), limited_709);
  Random random(10);
  fill_noise(input.view(), random);
  for (const Format format : kOutputFormats) {
    const bool yuv = format_info(format).model == ColorModel::Yuv;
    const Picture scaled =
        reference_scale(input.view(), yuv ? format : Format::Y444, 32, 24, ScaleMethod::Area);
    const Picture expected = reference_convert(scaled.view(), format, yuv ? limited_709 : Colorimetry{});
    const SamplePtr sample = scale(line("", std::string("format=") + format_info(format).name), input,
                                   ",colorimetry=bt709,chroma-site=jpeg");
    EXPECT_EQ(difference(to_picture(sample).view(), expected.view(), 1), "");
  }
  const Picture recoded =
      to_picture(scale(line("factor=1", "colorimetry=1:4:0:0"), input, ",colorimetry=bt709"));
  EXPECT_EQ(difference(recoded.view(), reference_convert(input.view(), Format::NV12, {}).view(), 1), "");
}

TEST(Downscale, ConversionsKeepTheTransferFunctionAndThePrimaries) {
  struct Case {
    Format format;
    const char *colorimetry, *downstream;
  };
  constexpr Case kCases[] = {{Format::RGB, "sRGB", "format=I420"},
                             {Format::RGB, "1:1:14:7", "format=NV12"},
                             {Format::NV12, "bt2100-hlg", "format=RGB"},
                             {Format::NV12, "bt2100-pq", "format=GRAY8"},
                             {Format::I420, "1:4:0:0", "format=BGRx"},
                             {Format::GRAY8, "1:4:1:1", "format=Y444"},
                             {Format::I420, "bt2100-pq", "colorimetry={bt709,(string)1:3:14:7}"},
                             {Format::I420, "bt601", "colorimetry={bt709,(string)2:3:16:4}"}};
  const auto light_of = [](const std::string& text) {
    GstVideoColorimetry colorimetry{};
    EXPECT_TRUE(gst_video_colorimetry_from_string(&colorimetry, text.c_str())) << text;
    return std::pair(colorimetry.transfer, colorimetry.primaries);
  };
  for (const auto& [format, colorimetry, downstream] : kCases) {
    const SamplePtr sample = scale(line("", downstream), noise_picture(format, 8, 8, 1),
                                   std::string(",colorimetry=") + colorimetry);
    EXPECT_EQ(light_of(caps_field(sample, "colorimetry")), light_of(colorimetry))
        << colorimetry << " to " << downstream;
  }
}

TEST(Downscale, RefusesToRelabelColoursThatItCannotConvert) {
  const Picture input = noise_picture(Format::I420, 8, 8, 1);
  for (const auto& [from, to] : {std::pair("bt2100-pq", "colorimetry=bt709"),
                                 {"bt2100-hlg", "colorimetry=bt2100-pq"},
                                 {"bt709", "colorimetry=bt2020"},
                                 {"bt2020", "format=RGB,colorimetry=sRGB"},
                                 {"1:4:0:0", "colorimetry=bt2100-pq"}}) {
    const std::string error = error_of(line("", to), to_buffer(input),
                                       raw_caps(Format::I420, 8, 8, std::string(",colorimetry=") + from));
    EXPECT_NE(error.find("primaries are not converted"), std::string::npos) << from << ": " << error;
  }
  EXPECT_EQ(caps_field(scale(line("", "colorimetry=bt709"), input, ",colorimetry=bt601"), "colorimetry"),
            "bt709");
}

TEST(Downscale, ConvertsToTheFormatThatLosesLeast) {
  const auto chosen = [](Format from, const std::string& formats) {
    return caps_field(scale(line("", "format={" + formats + "}"), noise_picture(from, 8, 8, 1)), "format");
  };
  EXPECT_EQ(chosen(Format::YUY2, "RGB,I420,YUY2"), "YUY2");
  EXPECT_EQ(chosen(Format::YUY2, "GRAY8,RGB,I420,Y42B"), "Y42B");
  EXPECT_EQ(chosen(Format::NV12, "GRAY8,BGR"), "BGR");
  EXPECT_EQ(chosen(Format::GRAY16_LE, "I420,GRAY8"), "GRAY8");
  EXPECT_EQ(chosen(Format::NV12, "P010_10LE,I420_10LE,RGB"), "RGB");
  EXPECT_EQ(chosen(Format::P010_10LE, "NV12,I420_10LE"), "I420_10LE");
  EXPECT_EQ(chosen(Format::P010_10LE, "RGB,NV12"), "NV12");
  EXPECT_EQ(chosen(Format::RGBA, "I420,RGB,BGRA"), "BGRA");
}

TEST(Downscale, AFormatConstraintReachesTheDecoder) {
  const Bytes file = scene_jpeg(64, 48, 1);
  Pipeline pipeline(
      "appsrc name=in ! cudajpegdec ! cudadownscale name=scale ! video/x-raw,format=RGB ! appsink name=out "
      "sync=false");
  pipeline.push(to_buffer(file, 0), "image/jpeg,framerate=25/1");
  EXPECT_EQ(
      differs_from_scaled(to_picture(pipeline.pull()).view(), reference_decode(file, Format::RGB).view()),
      "");
  EXPECT_EQ(pipeline.stat("scale", "uploads"), 0U);
}

TEST(Downscale, BranchesOfATeeDiffer) {
  Pipeline pipeline(
      "appsrc name=in ! cudajpegdec ! tee name=t "
      "t. ! queue ! cudadownscale ! video/x-raw,format=GRAY8,width=16 ! appsink name=grey sync=false "
      "t. ! queue ! cudadownscale ! video/x-raw,format=NV12 ! appsink name=out sync=false");
  const Bytes file = scene_jpeg(64, 48, 1);
  const Picture planes = reference_decode(file, Format::I420);
  pipeline.push(to_buffer(file, 0), "image/jpeg,framerate=25/1");
  EXPECT_EQ(difference(to_picture(pipeline.pull("grey")).view(),
                       reference_scale(planes.view(), Format::GRAY8, 16, 12, ScaleMethod::Area).view()),
            "");
  EXPECT_EQ(differs_from_scaled(to_picture(pipeline.pull()).view(), planes.view()), "");
}

TEST(Downscale, SettingsHoldFromTheNextFrame) {
  const Picture input = noise_picture(Format::I420, 96, 48, 11);
  Pipeline pipeline(line(""));
  auto next = [&, index = 0](const char* size, ScaleMethod method) mutable {
    pipeline.push(to_buffer(input, index++), raw_caps(Format::I420, 96, 48));
    const SamplePtr sample = pipeline.pull();
    EXPECT_EQ(size_of(sample), size);
    EXPECT_EQ(differs_from_scaled(to_picture(sample).view(), input.view(), method), "");
  };
  next("48x24", ScaleMethod::Area);
  pipeline.set("scale", "factor", "1");
  next("96x48", ScaleMethod::Area);
  pipeline.set("scale", "method", "lanczos");
  pipeline.set("scale", "width", "40");
  next("40x20", ScaleMethod::Lanczos);
  pipeline.set("scale", "height", "40");
  pipeline.set("scale", "fit", "stretch");
  next("40x40", ScaleMethod::Lanczos);
  pipeline.set("scale", "method", "nearest");
  next("40x40", ScaleMethod::Nearest);
}

TEST(Downscale, FailuresSayWhy) {
  const Picture input = noise_picture(Format::YUY2, 32, 32, 12);
  const std::string caps = raw_caps(Format::YUY2, 32, 32);
  const auto expect_words = [](const std::string& error, std::initializer_list<const char*> words) {
    for (const char* word : words) EXPECT_NE(error.find(word), std::string::npos) << word << " in " << error;
  };
  expect_words(error_of(line("width=20", "width=24"), to_buffer(input), caps), {"width=20", "width=(int)24"});
  expect_words(error_of(line("height=20", "height=[1,10]"), to_buffer(input), caps),
               {"height=20", "[ 1, 10 ]"});
  expect_words(error_of(line("", "format=UYVY"), to_buffer(input), caps), {"YUY2", "UYVY"});
  expect_words(error_of(line("", "format=YUY2,colorimetry=bt709"), to_buffer(input), caps),
               {"Matrix", "bt709"});
  expect_words(error_of(line(""), cropped(input, {40, 0, 8, 8}), caps), {"crop meta", "32x32"});
}

}  // namespace
}  // namespace cudaimage::test
