#include <gtest/gtest.h>

#include "tests/elements/pipeline.hpp"
#include "tests/support/fields.hpp"
#include "tests/support/reference_bilateral.hpp"
#include "tests/support/reference_median.hpp"

namespace cudaimage::test::interlace {
namespace {

constexpr const char* kInterleaved = ",interlace-mode=interleaved";

std::string line(const std::string& elements) {
  return "appsrc name=in ! " + elements + " ! appsink name=out sync=false";
}

// Calls check(output, input) for frames of every format, at each height modulo 4.
template <class Check>
void for_each_frame(const std::string& elements, Check check) {
  Pipeline pipeline(line(elements));
  int index = 0;
  for (const Format format : kFilterFormats) {
    for (const int height : {1, 2, 3, 8, 9, 10}) {
      const Picture input = scene_picture(format, 18, height);
      pipeline.push(to_buffer(input, index++), raw_caps(format, 18, height, kInterleaved));
      SCOPED_TRACE(testing::Message() << format_info(format).name << ", " << height << " rows");
      check(to_picture(pipeline.pull()).view(), input.view());
    }
  }
}

Picture flat_fields(Format format, int width, int height) {
  return painted(format, width, height, [](int index, int, int y) { return 70 + 20 * index + 60 * (y % 2); });
}

TEST(Interlace, TheMedianFiltersEachField) {
  for (const int radius : {1, 2, 5}) {
    for_each_frame(
        "cudamedian radius=" + std::to_string(radius), [&](const ImageView& output, const ImageView& input) {
          for_each_grey_field(input, [&](int component, int parity) {
            EXPECT_EQ(difference(field_of(output, component, parity).view(),
                                 naive_median(field_of(input, component, parity), radius, radius).view()),
                      "");
          });
        });
  }
}

TEST(Interlace, TheBilateralFiltersEachField) {
  for (const int radius : {2, 8}) {
    for_each_frame("cudabilateral sigma-color=25 radius=" + std::to_string(radius),
                   [&](const ImageView& output, const ImageView& input) {
                     for_each_grey_field(input, [&](int component, int parity) {
                       const bool together = input.info().model == ColorModel::Rgb;
                       if (together && component > 0) return;
                       const auto field = [&](const ImageView& frame) {
                         return together ? field_of(frame, parity) : field_of(frame, component, parity);
                       };
                       EXPECT_EQ(
                           BilateralReference(field(input).view(), {radius}).fault(field(output).view()), "");
                     });
                   });
  }
}

TEST(Interlace, TheJointFilterGuidesEachFieldWithItsOwnRows) {
  Pipeline pipeline(line("cudajointbilateral name=filter") + " appsrc name=guide format=time ! filter.guide");
  Random random(1);
  int index = 0;
  for (const Format format : kMapFormats) {
    const Picture map(format, 13, 10 + index);
    const ImageView whole = map.view();
    fill_map(whole, [&](int, int) { return random_int(random, 1, 255); });
    const Picture guide = scene_picture(Format::BGRx, 13, whole.height);
    pipeline.push(to_buffer(guide, index), raw_caps(Format::BGRx, 13, whole.height), "guide");
    pipeline.push(to_buffer(map, index++), raw_caps(format, 13, whole.height, kInterleaved));
    const Picture output = to_picture(pipeline.pull());
    for (const int parity : {0, 1}) {
      const auto rows_of = [&](const ImageView& frame) {
        const Plane& plane = frame.planes[0];
        return ImageView{frame.format,
                         frame.width,
                         (frame.height + 1 - parity) / 2,
                         {Plane{plane.data + parity * plane.stride, 2 * plane.stride}}};
      };
      EXPECT_EQ(JointReference(rows_of(whole), rows_of(guide.view()), {}).fault(rows_of(output.view())), "");
    }
  }
}

TEST(Interlace, InMixedStreamsTheBuffersFlagDecides) {
  const Picture input = flat_fields(Format::GRAY8, 16, 16);
  for (const char* element : {"cudamedian", "cudabilateral sigma-color=200", "cudadownscale"}) {
    Pipeline pipeline(line(element));
    int index = 0;
    for (const bool interlaced : {true, false, true}) {
      BufferPtr buffer = to_buffer(input, index++);
      if (interlaced) GST_BUFFER_FLAG_SET(buffer.get(), GST_VIDEO_BUFFER_FLAG_INTERLACED);
      pipeline.push(std::move(buffer), raw_caps(Format::GRAY8, 16, 16, ",interlace-mode=mixed"));
      const SamplePtr sample = pipeline.pull();
      const Picture output = to_picture(sample);
      const Picture apart = flat_fields(Format::GRAY8, output.view().width, output.view().height);
      EXPECT_EQ(difference(output.view(), apart.view()).empty(), interlaced) << element;
      EXPECT_EQ(
          GST_BUFFER_FLAG_IS_SET(gst_sample_get_buffer(sample.get()), GST_VIDEO_BUFFER_FLAG_INTERLACED) != 0,
          interlaced);
      EXPECT_EQ(caps_field(sample, "interlace-mode"), "mixed");
    }
  }
}

// At 4n+2 rows, videoconvert reads a chroma row that progressive frames do not have.
TEST(Interlace, VideoconvertSeesTheFieldsColoursDownToTheLastLine) {
  for (const Format format : {Format::I420, Format::NV12}) {
    for (const char* elements : {"cudadownscale", "cudadownscale ! cudamedian"}) {
      const Picture result =
          filter_picture(std::string(elements) + " ! video/x-raw,format=" + format_info(format).name +
                             " ! videoconvert chroma-mode=none ! video/x-raw,format=Y444",
                         flat_fields(format, 16, 20), kInterleaved);
      EXPECT_EQ(difference(result.view(), flat_fields(Format::Y444, 8, 10).view()), "") << elements;
    }
  }
}

TEST(Interlace, BarsLieOnTheFieldsChromaGrid) {
  const Picture result =
      filter_picture("cudadownscale width=32 height=28", flat_fields(Format::I420, 64, 32), kInterleaved);
  EXPECT_EQ(difference(result.view().crop({0, 4, 32, 16}), flat_fields(Format::I420, 32, 16).view()), "");
  for (const int y : {3, 20}) {
    EXPECT_EQ(sample(result.view(), 0, 5, y), 16);
    EXPECT_EQ(sample(result.view(), 1, 5, y / 2), 128);
  }
}

TEST(Interlace, CropsKeepTheFieldOrder) {
  const Picture input = flat_fields(Format::NV12, 32, 30);
  const Picture expected = flat_fields(Format::NV12, 16, 8);
  EXPECT_EQ(
      difference(filter_picture("cudadownscale width=16 height=8 fit=cover", input, kInterleaved).view(),
                 expected.view()),
      "");
  Pipeline pipeline(line("cudadownscale"));
  for (int top = 0; top < 4; ++top) {
    BufferPtr buffer = to_buffer(input, top);
    GstVideoCropMeta* crop = gst_buffer_add_video_crop_meta(buffer.get());
    std::tie(crop->x, crop->y, crop->width, crop->height) = std::tuple(0, top, 32, 16);
    pipeline.push(std::move(buffer), raw_caps(Format::NV12, 32, 30, kInterleaved));
    EXPECT_EQ(difference(to_picture(pipeline.pull()).view(), expected.view()), "") << top;
  }
}

TEST(Interlace, AlternateFieldsAreRefusedByName) {
  Pipeline pipeline(line("cudadownscale"));
  pipeline.push(to_buffer(flat_fields(Format::GRAY8, 8, 4)),
                raw_caps(Format::GRAY8, 8, 8, ",interlace-mode=alternate"));
  EXPECT_TRUE(pipeline.finish().empty());
  EXPECT_NE(pipeline.error().find("deinterlace"), std::string::npos) << pipeline.error();
}

}  // namespace
}  // namespace cudaimage::test::interlace
