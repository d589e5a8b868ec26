// A meta marks a bright patch. Wherever the pixels go, it must still mark that patch.
#include <numbers>

#include "tests/elements/decoding.hpp"

#if GST_CHECK_VERSION(1, 24, 0)
#include <gst/analytics/analytics.h>
#endif

namespace cudaimage::test::moved_metas {
namespace {

constexpr int kWidth = 96, kHeight = 64;
constexpr Rectangle kPatch{24, 8, 32, 16};

Picture patched() {
  return painted(Format::GRAY8, kWidth, kHeight, [](int, int x, int y) {
    return x >= kPatch.x && x < kPatch.x + kPatch.width && y >= kPatch.y && y < kPatch.y + kPatch.height ? 255
                                                                                                         : 0;
  });
}

std::array<int, 4> bright_area(const ImageView& image) {
  int left = image.width, top = image.height, right = 0, bottom = 0;
  for (int y = 0; y < image.height; ++y) {
    for (int x = 0; x < image.width; ++x) {
      if (sample(image, 0, x, y) < 128) continue;
      left = std::min(left, x);
      top = std::min(top, y);
      right = std::max(right, x + 1);
      bottom = std::max(bottom, y + 1);
    }
  }
  return {left, top, right - left, bottom - top};
}

using Fence = std::function<void(GstBuffer*)>;
using Check = std::function<void(GstBuffer*, const std::array<int, 4>& patch)>;

void run(const std::string& element, BufferPtr input, const std::string& caps, const Fence& mark,
         const Check& check) {
  SCOPED_TRACE(element);
  mark(input.get());
  Pipeline pipeline("appsrc name=in ! " + element + " ! appsink name=out sync=false");
  pipeline.push(std::move(input), caps);
  const SamplePtr output = pipeline.pull();
  ASSERT_TRUE(output) << pipeline.error();
  check(gst_sample_get_buffer(output.get()), bright_area(to_picture(output).view()));
}

void scale(const std::string& properties, const Fence& mark, const Check& check) {
  run("cudadownscale " + properties, to_buffer(patched()), raw_caps(Format::GRAY8, kWidth, kHeight), mark,
      check);
}

void turn(int orientation, const Fence& mark, const Check& check) {
  SCOPED_TRACE(orientation);
  Pipeline encoder("appsrc name=in ! jpegenc ! appsink name=out sync=false");
  encoder.push(to_buffer(patched()), raw_caps(Format::GRAY8, kWidth, kHeight));
  run("cudajpegdec auto-orient=true", to_buffer(with_exif(to_bytes(encoder.pull()), orientation), 0),
      kJpegCaps, mark, check);
}

// Scaling, both kinds of bars, a crop through the patch, and every turn.
void move_in_every_way(const Fence& mark, const Check& check) {
  for (const char* properties :
       {"factor=4", "width=24 height=32 fit=stretch", "width=48 height=48", "width=80 height=32",
        "width=16 height=32 fit=cover", "crop-left=16 crop-top=4 video-direction=90r",
        "crop-right=8 video-direction=180 width=44 height=44",
        "width=32 height=24 fit=cover video-direction=90l"})
    scale(properties, mark, check);
  for (int orientation = 1; orientation <= 8; ++orientation) turn(orientation, mark, check);
}

TEST(MovedMetas, RegionsFollowThePixels) {
  move_in_every_way(
      [](GstBuffer* buffer) {
        gst_buffer_add_video_region_of_interest_meta(buffer, "patch", kPatch.x, kPatch.y, kPatch.width,
                                                     kPatch.height)
            ->id = 3;
      },
      [](GstBuffer* buffer, const auto& patch) {
        ASSERT_EQ(gst_buffer_get_n_meta(buffer, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE), 1U);
        const GstVideoRegionOfInterestMeta* region =
            gst_buffer_get_video_region_of_interest_meta_id(buffer, 3);
        ASSERT_TRUE(region);
        EXPECT_EQ((std::array{int(region->x), int(region->y), int(region->w), int(region->h)}), patch);
      });
}

TEST(MovedMetas, ACropTurnsWithThePicture) {
  turn(
      6,
      [](GstBuffer* buffer) {
        GstVideoCropMeta* crop = gst_buffer_add_video_crop_meta(buffer);
        std::tie(crop->x, crop->y, crop->width, crop->height) =
            std::tuple(kPatch.x, kPatch.y, kPatch.width, kPatch.height);
      },
      [](GstBuffer* buffer, const auto& patch) {
        const GstVideoCropMeta* crop = gst_buffer_get_video_crop_meta(buffer);
        ASSERT_TRUE(crop);
        EXPECT_EQ((std::array{int(crop->x), int(crop->y), int(crop->width), int(crop->height)}), patch);
      });
}

#if GST_CHECK_VERSION(1, 24, 0)
void add_detection(GstAnalyticsRelationMeta* meta, const Rectangle& area, const char* name) {
  GstAnalyticsMtd detection, label;
  gst_analytics_relation_meta_add_od_mtd(meta, g_quark_from_string(name), area.x, area.y, area.width,
                                         area.height, 0.75F, &detection);
  gst_analytics_relation_meta_add_one_cls_mtd(meta, 0.5F, g_quark_from_string(name), &label);
  gst_analytics_relation_meta_set_relation(meta, GST_ANALYTICS_REL_TYPE_RELATE_TO, detection.id, label.id);
}

void expect_detection(GstAnalyticsRelationMeta* meta, guint id, const std::array<int, 4>& patch) {
  GstAnalyticsMtd detection, label;
  ASSERT_TRUE(gst_analytics_relation_meta_get_od_mtd(meta, id, &detection));
  int x = 0, y = 0, width = 0, height = 0;
  float confidence = 0;
  gst_analytics_od_mtd_get_location(&detection, &x, &y, &width, &height, &confidence);
  EXPECT_EQ((std::array{x, y, width, height}), patch);
  EXPECT_EQ(confidence, 0.75F);
  EXPECT_STREQ(g_quark_to_string(gst_analytics_od_mtd_get_obj_type(&detection)), "patch");
  ASSERT_TRUE(gst_analytics_relation_meta_get_direct_related(
      meta, id, GST_ANALYTICS_REL_TYPE_RELATE_TO, gst_analytics_cls_mtd_get_mtd_type(), nullptr, &label));
  EXPECT_EQ(label.id, id + 1);
  EXPECT_STREQ(g_quark_to_string(gst_analytics_cls_mtd_get_quark(&label, 0)), "patch");
  EXPECT_EQ(gst_analytics_cls_mtd_get_level(&label, 0), 0.5F);
}

TEST(MovedMetas, DetectionsFollowThePixelsAndKeepTheirClasses) {
  constexpr guint kDetections = 40;  // more than a new meta has room for
  move_in_every_way(
      [](GstBuffer* buffer) {
        GstAnalyticsRelationMeta* meta = gst_buffer_add_analytics_relation_meta(buffer);
        for (guint index = 0; index < kDetections; ++index) add_detection(meta, kPatch, "patch");
      },
      [&](GstBuffer* buffer, const auto& patch) {
        GstAnalyticsRelationMeta* meta = gst_buffer_get_analytics_relation_meta(buffer);
        ASSERT_TRUE(meta);
        ASSERT_EQ(gst_analytics_relation_get_length(meta), 2 * kDetections);
        for (guint index = 0; index < kDetections; ++index) expect_detection(meta, 2 * index, patch);
      });
}

TEST(MovedMetas, ADetectionThatIsCutOffTakesItsClassAlong) {
  scale(
      "width=16 height=32 fit=cover",
      [](GstBuffer* buffer) {
        GstAnalyticsRelationMeta* meta = gst_buffer_add_analytics_relation_meta(buffer);
        add_detection(meta, {-5, 0, 20, 20}, "outside");
        add_detection(meta, kPatch, "patch");
        GstAnalyticsMtd scene;
        gst_analytics_relation_meta_add_one_cls_mtd(meta, 1, g_quark_from_string("indoors"), &scene);
      },
      [](GstBuffer* buffer, const auto& patch) {
        GstAnalyticsRelationMeta* meta = gst_buffer_get_analytics_relation_meta(buffer);
        ASSERT_EQ(gst_analytics_relation_get_length(meta), 3U);
        expect_detection(meta, 0, patch);
        GstAnalyticsMtd scene{2, meta};
        EXPECT_STREQ(g_quark_to_string(gst_analytics_cls_mtd_get_quark(&scene, 0)), "indoors");
      });
}
#endif

#if GST_CHECK_VERSION(1, 26, 0)
TEST(MovedMetas, TurnedBoxesFollowThePixels) {
  move_in_every_way(
      [](GstBuffer* buffer) {
        GstAnalyticsMtd box;  // the patch, stood on end and laid down again
        gst_analytics_relation_meta_add_oriented_od_mtd(gst_buffer_add_analytics_relation_meta(buffer), 0, 32,
                                                        0, 16, 32, std::numbers::pi / 2, 1, &box);
      },
      [](GstBuffer* buffer, const auto& patch) {
        GstAnalyticsMtd box{0, gst_buffer_get_analytics_relation_meta(buffer)};
        int x = 0, y = 0, width = 0, height = 0;
        gst_analytics_od_mtd_get_location(&box, &x, &y, &width, &height, nullptr);
        // A turned box is not cut to the picture.
        EXPECT_NEAR(std::max(x, 0), patch[0], 1);
        EXPECT_NEAR(y, patch[1], 1);
        EXPECT_NEAR(x + width, patch[0] + patch[2], 1);
        EXPECT_NEAR(y + height, patch[1] + patch[3], 1);
      });
}

TEST(MovedMetas, AMirrorReversesABoxsAngle) {
  turn(
      2,
      [](GstBuffer* buffer) {
        GstAnalyticsMtd box;
        gst_analytics_relation_meta_add_oriented_od_mtd(gst_buffer_add_analytics_relation_meta(buffer), 0, 10,
                                                        20, 30, 8, 0.5F, 1, &box);
      },
      [](GstBuffer* buffer, const auto&) {
        GstAnalyticsMtd box{0, gst_buffer_get_analytics_relation_meta(buffer)};
        int x = 0, y = 0, width = 0, height = 0;
        float radians = 0;
        gst_analytics_od_mtd_get_oriented_location(&box, &x, &y, &width, &height, &radians, nullptr);
        EXPECT_EQ((std::array{x, y, width, height}), (std::array{kWidth - 40, 20, 30, 8}));
        EXPECT_NEAR(radians, -0.5, 1e-5);
      });
}

TEST(MovedMetas, MasksFollowThePixels) {
  move_in_every_way(
      [](GstBuffer* buffer) {
        const Picture whole = patched();
        const Picture mask = painted(Format::GRAY8, kWidth / 4, kHeight / 4, [&](int, int x, int y) {
          return sample(whole.view(), 0, 4 * x, 4 * y);
        });
        guint regions[] = {0, 255};
        GstAnalyticsMtd entry;
        gst_analytics_relation_meta_add_segmentation_mtd(
            gst_buffer_add_analytics_relation_meta(buffer), to_buffer(mask).release(),
            GST_SEGMENTATION_TYPE_INSTANCE, 2, regions, 0, 0, kWidth, kHeight, &entry);
      },
      [](GstBuffer* buffer, const auto& patch) {
        const GstAnalyticsMtd entry{0, gst_buffer_get_analytics_relation_meta(buffer)};
        EXPECT_EQ(gst_analytics_segmentation_mtd_get_region_id(&entry, 1), 255U);
        int left = 0, top = 0;
        guint columns = 0, rows = 0;
        const BufferPtr mask(gst_analytics_segmentation_mtd_get_mask(&entry, &left, &top, &columns, &rows));
        const GstVideoMeta* shape = gst_buffer_get_video_meta(mask.get());
        const plugin::BufferMap map(mask.get(), GST_MAP_READ);
        const auto [x, y, width, height] = bright_area({Format::GRAY8,
                                                        int(shape->width),
                                                        int(shape->height),
                                                        {Plane{map.bytes().data(), shape->stride[0]}}});
        const auto across = [&](int length) { return int(length * columns / shape->width); };
        const auto down = [&](int length) { return int(length * rows / shape->height); };
        EXPECT_EQ((std::array{left + across(x), top + down(y), across(width), down(height)}), patch);
      });
}
#endif

#if GST_CHECK_VERSION(1, 28, 0)
// An application's own meta, which leaves the arithmetic to GStreamer.
struct SpotMeta {
  GstMeta meta;
  GstVideoRectangle area;
};

const GstMetaInfo* spot_info();

void add_spot(GstBuffer* buffer, const GstVideoRectangle& area) {
  reinterpret_cast<SpotMeta*>(gst_buffer_add_meta(buffer, spot_info(), nullptr))->area = area;
}

const GstMetaInfo* spot_info() {
  static const gchar* tags[] = {GST_META_TAG_VIDEO_STR, GST_META_TAG_VIDEO_SIZE_STR, nullptr};
  static const GstMetaInfo* const info = gst_meta_register(
      gst_meta_api_type_register("SpotMetaAPI", tags), "SpotMeta", sizeof(SpotMeta),
      [](GstMeta*, gpointer, GstBuffer*) -> gboolean { return TRUE; }, nullptr,
      [](GstBuffer* to, GstMeta* meta, GstBuffer*, GQuark type, gpointer data) -> gboolean {
        GstVideoRectangle area = reinterpret_cast<SpotMeta*>(meta)->area;
        if (GST_VIDEO_META_TRANSFORM_IS_MATRIX(type))
          gst_video_meta_transform_matrix_rectangle(static_cast<GstVideoMetaTransformMatrix*>(data), &area);
        add_spot(to, area);
        return TRUE;
      });
  return info;
}

TEST(MovedMetas, OtherMetasAreToldTheMatrix) {
  move_in_every_way(
      [](GstBuffer* buffer) {
        add_spot(buffer, {kPatch.x, kPatch.y, kPatch.width, kPatch.height});
      },
      [](GstBuffer* buffer, const auto& patch) {
        const auto* spot = reinterpret_cast<SpotMeta*>(gst_buffer_get_meta(buffer, spot_info()->api));
        ASSERT_TRUE(spot);
        const auto [x, y, width, height] = spot->area;
        EXPECT_EQ((std::array{std::max(x, 0), y, width + std::min(x, 0), height}), patch);  // it is not cut
      });
}
#endif

}  // namespace
}  // namespace cudaimage::test::moved_metas
