// cudadownscale's crop, turn and bars.
#include <gst/controller/controller.h>

#include "tests/elements/decoding.hpp"

namespace cudaimage::test::framing {
namespace {

constexpr const char* kCrop = " crop-left=4 crop-right=10 crop-top=6 crop-bottom=2";
// Without a colorimetry, GStreamer 1.22 ignores the siting.
const std::string kCosited = ",colorimetry=bt601,chroma-site=mpeg2";

std::string line(const std::string& properties, const std::string& caps = "") {
  return "appsrc name=in ! cudadownscale name=scale " + properties + (caps.empty() ? "" : " ! " + caps) +
         " ! appsink name=out sync=false";
}

SamplePtr pass(Pipeline& pipeline, const Picture& picture, const std::string& more_caps = "", int index = 0) {
  const ImageLayout& layout = picture.layout();
  pipeline.push(to_buffer(picture, index), raw_caps(layout.format, layout.width, layout.height, more_caps));
  return pipeline.pull();
}

std::string size_of(const SamplePtr& sample) {
  return caps_field(sample, "width") + "x" + caps_field(sample, "height");
}

TEST(Framing, IsThatOfVideocropAndVideoflip) {
  for (const Format format : {Format::I420, Format::NV12, Format::RGB, Format::BGRA, Format::GRAY16_LE}) {
    const Picture input = noise_picture(format, 46, 32, 1);
    for (const std::string direction : {"identity", "90r", "180", "90l", "horiz", "vert", "ul-lr", "ur-ll"}) {
      const Picture ours =
          filter_picture("cudadownscale factor=1 video-direction=" + direction + kCrop, input);
      const Picture theirs = filter_picture(
          "videocrop left=4 right=10 top=6 bottom=2 ! videoflip video-direction=" + direction, input);
      EXPECT_EQ(difference(ours.view(), theirs.view()), "") << format_info(format).name << ' ' << direction;
    }
  }
}

TEST(Framing, TheFitComesLast) {
  const Picture input = noise_picture(Format::I420, 46, 32, 1);
  for (const std::string fit : {"fit=pad", "fit=cover", "fit=contain", "fit=stretch method=lanczos"}) {
    for (const std::string direction : {"90r", "90l", "horiz"}) {
      const std::string scale = "cudadownscale width=20 height=16 " + fit;
      const Picture ours = filter_picture(scale + kCrop + " video-direction=" + direction, input);
      const Picture stepwise = filter_picture(
          "videocrop left=4 right=10 top=6 bottom=2 ! videoflip video-direction=" + direction + " ! " + scale,
          input);
      // At an odd corner, chroma is resampled before the turn or after it.
      const int planes = fit == "fit=cover" ? 1 : 3;
      for (int plane = 0; plane < planes; ++plane)
        EXPECT_EQ(difference(ours.view().plane_bytes(plane), stepwise.view().plane_bytes(plane)), "")
            << fit << direction;
    }
  }
}

TEST(Framing, TheCapsFollowTheTurn) {
  Pipeline pipeline(line("factor=1"));
  ASSERT_TRUE(GST_IS_VIDEO_DIRECTION(pipeline.element("scale")));
  const auto expect = [&](const char* direction, const char* size, const char* aspect, const char* site) {
    pipeline.set("scale", "video-direction", direction);
    const SamplePtr frame =
        pass(pipeline, noise_picture(Format::NV12, 16, 8, 1), ",pixel-aspect-ratio=4/3" + kCosited);
    ASSERT_TRUE(frame) << pipeline.error();
    EXPECT_EQ(size_of(frame), size);
    EXPECT_EQ(caps_field(frame, "pixel-aspect-ratio"), aspect);
    EXPECT_EQ(caps_field(frame, "chroma-site"), site);
  };
  expect("90r", "8x16", "3/4", "jpeg");
  expect("vert", "16x8", "4/3", "mpeg2");
  expect("horiz", "16x8", "4/3", "jpeg");
  pipeline.set("scale", "video-direction", "custom");
  EXPECT_FALSE(pass(pipeline, noise_picture(Format::NV12, 16, 8, 1)));
  EXPECT_NE(pipeline.error().find("video-direction=custom"), std::string::npos);
}

TEST(Framing, UpsideDownTheOtherFieldComesFirst) {
  const Picture input = noise_picture(Format::GRAY8, 8, 8, 1);
  for (const std::string order : {"", "top-field-first", "bottom-field-first"}) {
    Pipeline pipeline(line("factor=1 video-direction=180"));
    const SamplePtr frame =
        pass(pipeline, input, ",interlace-mode=interleaved" + (order.empty() ? "" : ",field-order=" + order));
    ASSERT_TRUE(frame) << pipeline.error();
    EXPECT_EQ(
        difference(to_picture(frame).view(), filter_picture("videoflip video-direction=180", input).view()),
        "");
    const bool top_first = order != "top-field-first";
    EXPECT_EQ(GST_BUFFER_FLAG_IS_SET(gst_sample_get_buffer(frame.get()), GST_VIDEO_BUFFER_FLAG_TFF),
              top_first);
    EXPECT_EQ(caps_field(frame, "field-order"),
              order.empty() ? "" : (top_first ? "top-field-first" : "bottom-field-first"));
  }
}

std::string orientation_at(GstPad* pad) {
  const plugin::EventPtr event(gst_pad_get_sticky_event(pad, GST_EVENT_TAG, 0));
  GstTagList* tags = nullptr;
  gchar* value = nullptr;
  if (event) gst_event_parse_tag(event.get(), &tags);
  if (tags) gst_tag_list_get_string(tags, GST_TAG_IMAGE_ORIENTATION, &value);
  return plugin::take_string(value);
}

TEST(Framing, AutoFollowsTheTagAndResetsIt) {
  const Bytes file = scene_jpeg(48, 32, 1);
  Pipeline pipeline(
      "appsrc name=in ! cudajpegdec ! cudadownscale name=scale factor=1 video-direction=auto ! appsink "
      "name=out sync=false");
  Pipeline upright(decoder_line("auto-orient=true", ""));
  int index = 0;
  const auto decode = [&](Pipeline& with, int orientation) {
    with.push(to_buffer(with_exif(file, orientation), index++), kJpegCaps);
    return with.pull();
  };
  for (const int orientation : {6, 2, 3, 4, 5, 7, 1, 8}) {
    EXPECT_EQ(to_bytes(decode(pipeline, orientation)), to_bytes(decode(upright, orientation))) << orientation;
    EXPECT_EQ(orientation_at(pipeline.pad("out", "sink")), "rotate-0");
  }
  pipeline.set("scale", "video-direction", "identity");
  EXPECT_EQ(size_of(decode(pipeline, 8)), "48x32");
  EXPECT_EQ(orientation_at(pipeline.pad("out", "sink")), "rotate-270");
  pipeline.set("scale", "video-direction", "auto");
  EXPECT_EQ(size_of(decode(pipeline, 8)), "32x48");
  EXPECT_EQ(orientation_at(pipeline.pad("out", "sink")), "rotate-0");
}

TEST(Framing, KeepSizeKeepsThatOfTheFirstTurnedPicture) {
  Pipeline pipeline(
      "appsrc name=in ! cudajpegdec ! cudadownscale keep-size=true video-direction=auto ! appsink name=out "
      "sync=false");
  const auto frames = feed_buffers(pipeline, {with_exif(scene_jpeg(48, 32, 1), 6), scene_jpeg(64, 32, 1)});
  ASSERT_EQ(frames.size(), 2) << pipeline.error();
  for (const SamplePtr& frame : frames) EXPECT_EQ(size_of(frame), "16x24");
}

TEST(Framing, AControlSourcePansAndZoomsWithNoNewCaps) {
  const Picture input = noise_picture(Format::I420, 96, 48, 1);
  Pipeline pipeline(line("fit=stretch", "video/x-raw,width=32,height=24"));
  const plugin::ObjectPtr<GstControlSource> ramp(gst_interpolation_control_source_new());
  for (int index = 0; index < 6; ++index)
    gst_timed_value_control_source_set(GST_TIMED_VALUE_CONTROL_SOURCE(ramp.get()), index * kFrameTime,
                                       14 * index);
  GstObject* element = GST_OBJECT(pipeline.element("scale"));
  gst_object_add_control_binding(element,
                                 gst_direct_control_binding_new_absolute(element, "crop-left", ramp.get()));
  std::atomic<int> questions = 0;
  for (int index = 0; index < 6; ++index) {
    // Co-sited chroma would by itself get another siting at another ratio.
    const Picture frame = to_picture(pass(pipeline, input, kCosited, index));
    const Picture expected =
        filter_picture("videocrop left=" + std::to_string(14 * index) +
                           " ! cudadownscale fit=stretch ! video/x-raw,width=32,height=24,chroma-site=jpeg",
                       input, kCosited);
    EXPECT_EQ(difference(frame.view(), expected.view()), "") << index;
    if (index > 0) continue;
    on_probe(pipeline.pad("scale", "src"),
             GstPadProbeType(GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM | GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM),
             [&](GstPadProbeInfo*) {
               ++questions;
               return GST_PAD_PROBE_OK;
             });
  }
  EXPECT_EQ(questions, 0);
}

TEST(Framing, AFreeSizeFollowsTheCropUntilNothingIsLeft) {
  const Picture input = noise_picture(Format::GRAY8, 40, 20, 1);
  Pipeline pipeline(line("crop-top=4"));
  EXPECT_EQ(size_of(pass(pipeline, input)), "20x8");
  pipeline.set("scale", "crop-right", "30");
  EXPECT_EQ(size_of(pass(pipeline, input)), "5x8");
  pipeline.set("scale", "crop-left", "10");
  EXPECT_FALSE(pass(pipeline, input));
  EXPECT_NE(pipeline.error().find(
                "crop-left=10 crop-right=30 crop-top=4 crop-bottom=0 leaves nothing of the 40x20"),
            std::string::npos);

  Pipeline at_once(line("crop-top=2147483647 crop-bottom=2147483647"));
  EXPECT_FALSE(pass(at_once, input));
  EXPECT_NE(at_once.error().find("leaves nothing of the 40x20"), std::string::npos);
}

TEST(Framing, TheCropCountsFromACropMeta) {
  const Picture input = noise_picture(Format::GRAY8, 40, 20, 1);
  BufferPtr buffer = to_buffer(input);
  GstVideoCropMeta* crop = gst_buffer_add_video_crop_meta(buffer.get());
  std::tie(crop->x, crop->y, crop->width, crop->height) = std::tuple(3, 2, 30, 15);
  Pipeline pipeline(line(std::string("factor=1") + kCrop));
  pipeline.push(std::move(buffer), raw_caps(Format::GRAY8, 40, 20));
  EXPECT_EQ(difference(to_picture(pipeline.pull()).view(), input.view().crop({7, 8, 16, 7})), "");
}

TEST(Framing, BarsHaveTheirColour) {
  const Picture input = noise_picture(Format::RGBA, 8, 4, 1);
  constexpr std::array kColor = {0x12, 0x34, 0x56, 0x80};
  const Picture expected = painted(Format::RGBA, 8, 8, [&](int component, int x, int y) {
    return y >= 2 && y < 6 ? sample(input.view(), component, x, y - 2) : kColor[component];
  });
  EXPECT_EQ(difference(filter_picture("cudadownscale width=8 height=8 bar-color=0x80123456", input).view(),
                       expected.view()),
            "");
}

TEST(HeaderRestarts, LoseNoFrameWhereverTheyLieAndHoweverTheStreamIsCut) {
  const Bytes file = with_exif(scene_jpeg(48, 32, 1), 1), soi = {marker::kPrefix, marker::kSoi};
  const Bytes eoi = {marker::kPrefix, marker::kEoi};
  std::vector<Bytes> files = {join({soi, eoi, file})};
  for (size_t at = 2; at <= find_marker(file, marker::kSos); at = segment_end(file, at)) {
    files.push_back(inserted(file, at, soi));
    files.push_back(join({slice(file, 0, at), file}));
  }
  for (const size_t cut : {0, 1, 100, 1 << 20}) {
    Bytes stream;
    for (const Bytes& one : files) stream.insert(stream.end(), one.begin(), one.end());
    const Feed feed = cut == 0 ? Feed::Stamped : Feed::Unstamped;
    Pipeline pipeline(decoder_line("", "RGB", feed));
    const std::vector<SamplePtr> frames =
        feed_buffers(pipeline, cut == 0 ? files : cut_into(stream, cut), feed);
    EXPECT_EQ(frames.size(), files.size()) << cut << pipeline.error();
    for (const SamplePtr& frame : frames) EXPECT_EQ(differs_from_libjpeg(frame, file), "") << cut;
  }
}

}  // namespace
}  // namespace cudaimage::test::framing
