// cudajpegdec on good input.
#include "tests/elements/decoding.hpp"

namespace cudaimage::test {
namespace {

Bytes sampled_jpeg(int width, int height, int horizontal, int vertical) {
  ReferenceJpegSettings settings;
  settings.sampling[0] = {horizontal, vertical};
  return scene_jpeg(width, height, width, settings);
}

TEST(Decoder, PutsOutEachFilesOwnPlanes) {
  const std::vector<std::pair<Bytes, Format>> files = {
      {sampled_jpeg(33, 17, 2, 2), Format::I420},
      {sampled_jpeg(50, 9, 2, 1), Format::Y42B},
      {sampled_jpeg(1, 1, 1, 1), Format::Y444},
      {reference_encode(scene_picture(Format::GRAY8, 19, 40).view()), Format::GRAY8},
      {sampled_jpeg(640, 360, 2, 2), Format::I420}};
  Pipeline pipeline(decoder_line("", ""));
  for (size_t index = 0; index < files.size(); ++index)
    pipeline.push(to_buffer(files[index].first, int(index)), kJpegCaps);
  const std::vector<SamplePtr> frames = pipeline.finish();
  ASSERT_EQ(frames.size(), files.size());
  for (size_t index = 0; index < files.size(); ++index) {
    EXPECT_EQ(caps_field(frames[index], "format"), format_info(files[index].second).name);
    EXPECT_EQ(differs_from_libjpeg(frames[index], files[index].first, files[index].second), "");
    EXPECT_EQ(time_of(frames[index]), index * kFrameTime);
  }
  EXPECT_EQ(caps_field(frames[0], "colorimetry"), "1:4:0:0");
  EXPECT_EQ(caps_field(frames[0], "chroma-site"), "jpeg");
  EXPECT_EQ(pipeline.stat("dec", "cpu-fallbacks"), 0);
}

TEST(Decoder, GivesTheFormatThatIsAskedFor) {
  const Bytes file = sampled_jpeg(45, 23, 2, 2);
  for (const Format format : kOutputFormats) {
    Pipeline pipeline(decoder_line("", format_info(format).name));
    const std::vector<SamplePtr> frames = feed_buffers(pipeline, {file});
    ASSERT_EQ(frames.size(), 1) << pipeline.error();
    EXPECT_EQ(caps_field(frames[0], "format"), format_info(format).name);
    if (format_info(format).model == ColorModel::Rgb) {
      EXPECT_EQ(differs_from_libjpeg(frames[0], file), "");
    } else {
      EXPECT_EQ(differs_from_libjpeg(frames[0], file, format == Format::NV12 ? Format::I420 : Format::GRAY8),
                "");
    }
  }
}

TEST(Decoder, NeverPicksGreyWhileColourIsAllowed) {
  Pipeline pipeline(
      "appsrc name=in ! cudajpegdec ! video/x-raw,format=GRAY8;video/x-raw,format=BGR ! appsink name=out");
  EXPECT_EQ(caps_field(feed_buffers(pipeline, {scene_jpeg(16, 16, 1)}).at(0), "format"), "BGR");
}

TEST(Decoder, TakesInputCutAnywhere) {
  const Bytes extra = scene_jpeg(24, 16, 9);
  const std::vector<Bytes> clean = {scene_jpeg(40, 24, 1), scene_jpeg(56, 32, 2),
                                    scene_jpeg(40, 24, 3, {.progressive = true}), scene_jpeg(17, 9, 4)};
  const Bytes stream = join({with_exif(clean[0], 1, extra), Bytes(30), with_mpf_index(clean[1], extra.size()),
                             extra, slice(clean[2], 0, clean[2].size() - 2), clean[3]});
  for (const size_t size : {size_t{1}, size_t{7}, size_t{1000}, stream.size()}) {
    Pipeline pipeline(decoder_line("placeholders=true", "RGB", Feed::Unstamped));
    const std::vector<SamplePtr> frames = feed_buffers(pipeline, cut_into(stream, size), Feed::Unstamped, "");
    ASSERT_EQ(frames.size(), clean.size()) << size;
    for (size_t index = 0; index < clean.size(); ++index)
      EXPECT_EQ(differs_from_libjpeg(frames[index], clean[index]), "");
    EXPECT_EQ(pipeline.stat("dec", "cpu-fallbacks"), 0);
    EXPECT_EQ(pipeline.stat("dec", "damaged"), 0);
  }
}

TEST(Decoder, TimesAnUnstampedStreamByItsFrameRate) {
  Pipeline pipeline(decoder_line("", "", Feed::Unstamped));
  const std::vector<SamplePtr> frames =
      feed_buffers(pipeline, std::vector<Bytes>(20, scene_jpeg(16, 16, 1)), Feed::Unstamped);
  ASSERT_EQ(frames.size(), 20);
  for (size_t index = 0; index < frames.size(); ++index)
    EXPECT_EQ(time_of(frames[index]), index * kFrameTime);
}

TEST(Decoder, ASinglePhotoStartsAtZero) {
  const std::string path = testing::TempDir() + "cudaimage-photo-" + std::to_string(getpid());
  write_file(path, scene_jpeg(160, 160, 1));
  EXPECT_EQ(
      time_of(Pipeline("filesrc location=" + path + " ! cudajpegdec ! appsink name=out").finish().at(0)), 0);
  std::filesystem::remove(path);
}

TEST(Decoder, ACapsFilterGivesABareStreamItsRate) {
  const Bytes file = scene_jpeg(16, 16, 1);
  Pipeline pipeline(
      "appsrc name=in format=bytes ! image/jpeg,framerate=25/1 ! cudajpegdec ! videoconvert ! appsink "
      "name=out");
  const std::vector<SamplePtr> frames =
      feed_buffers(pipeline, cut_into(join({file, file}), 100), Feed::Unstamped, "");
  ASSERT_EQ(frames.size(), 2) << pipeline.error();
  EXPECT_EQ(time_of(frames[1]), kFrameTime);
}

TEST(Decoder, ASizeThatDownstreamWantsReachesTheCamera) {
  Pipeline pipeline(
      "videotestsrc num-buffers=1 ! jpegenc ! cudajpegdec ! video/x-raw,width=48,height=32 ! appsink "
      "name=out");
  EXPECT_EQ(to_picture(pipeline.pull()).layout().width, 48);
}

TEST(Decoder, AFinishedFrameDoesNotWaitForTheNext) {
  const Bytes file = scene_jpeg(64, 48, 1);
  Pipeline pipeline(decoder_line("async-depth=8"));
  pipeline.push(to_buffer(file, 0), kJpegCaps);
  EXPECT_EQ(differs_from_libjpeg(pipeline.pull(), file), "");
  pipeline.push(to_buffer(slice(file, 0, file.size() - 2), 1));
  EXPECT_EQ(differs_from_libjpeg(pipeline.pull(), file), "");
}

TEST(Decoder, SmallAndLargeFilesMix) {
  Random random(1);
  const Bytes large =
      reference_encode(noise_picture(random, Format::RGB, 1024, 768).view(), {.quality = 100});
  ASSERT_GT(large.size(), size_t{1} << 20);  // the streaming thread copies only smaller ones
  const std::vector<Bytes> files = {scene_jpeg(16, 16, 1), large, scene_jpeg(640, 480, 2),
                                    scene_jpeg(24, 8, 3), large};
  Pipeline pipeline(decoder_line());
  const std::vector<SamplePtr> frames = feed_buffers(pipeline, files);
  ASSERT_EQ(frames.size(), files.size());
  for (size_t index = 0; index < files.size(); ++index)
    EXPECT_EQ(differs_from_libjpeg(frames[index], files[index]), "");
}

TEST(Decoder, WeavesTwoFields) {
  const std::vector<Bytes> fields = {scene_jpeg(32, 11, 1), scene_jpeg(32, 11, 2)};
  for (const Feed feed : {Feed::Stamped, Feed::Unstamped}) {
    for (const Format format : {Format::RGB, Format::I420}) {
      Pipeline pipeline(decoder_line("", format_info(format).name, feed));
      const std::vector<SamplePtr> frames = feed_buffers(pipeline, {join({fields[0], fields[1]}), fields[0]},
                                                         feed, "image/jpeg,width=32,height=22");
      ASSERT_EQ(frames.size(), 2);
      EXPECT_EQ(caps_field(frames[0], "interlace-mode"), "interleaved");
      EXPECT_EQ(caps_field(frames[1], "height"), "11");
      const Picture woven = to_picture(frames[0]);
      const Picture parts[] = {reference_decode(fields[0], format), reference_decode(fields[1], format)};
      for (int index = 0; index < 3; ++index) {
        for (int y = 0; y < woven.view().component(index).height; ++y) {
          EXPECT_EQ(sample(woven.view(), index, 7, y), sample(parts[y % 2].view(), index, 7, y / 2));
        }
      }
    }
  }
}

TEST(Decoder, SendsOrientationInOrderWithItsFrame) {
  struct Seen {
    std::string current;
    std::vector<std::string> at_frames;
  } seen;
  Pipeline pipeline(decoder_line());
  gst_pad_add_probe(
      pipeline.pad("out", "sink"), GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM,
      [](GstPad*, GstPadProbeInfo* info, gpointer data) {
        auto& state = *static_cast<Seen*>(data);
        if (info->type & GST_PAD_PROBE_TYPE_BUFFER) {
          state.at_frames.push_back(state.current);
        } else if (GST_EVENT_TYPE(info->data) == GST_EVENT_TAG) {
          GstTagList* tags = nullptr;
          gst_event_parse_tag(GST_EVENT(info->data), &tags);
          const gchar* value = nullptr;
          if (gst_tag_list_peek_string_index(tags, GST_TAG_IMAGE_ORIENTATION, 0, &value))
            state.current = value;
        }
        return GST_PAD_PROBE_OK;
      },
      &seen, nullptr);
  // Upstream repeats a stale orientation before each frame, as jpegparse does.
  gst_pad_add_probe(
      pipeline.pad("in", "src"), GST_PAD_PROBE_TYPE_BUFFER,
      [](GstPad* pad, GstPadProbeInfo*, gpointer) {
        gst_pad_push_event(
            pad, gst_event_new_tag(gst_tag_list_new(GST_TAG_IMAGE_ORIENTATION, "rotate-90", nullptr)));
        return GST_PAD_PROBE_OK;
      },
      nullptr, nullptr);
  const Bytes file = scene_jpeg(24, 16, 1);
  feed_buffers(pipeline, {with_exif(file, 6), file, with_exif(file, 5), with_exif(file, 7),
                          with_exif(file, 4), with_exif(file, 8)});
  EXPECT_EQ(seen.at_frames, (std::vector<std::string>{"rotate-90", "rotate-0", "flip-rotate-270",
                                                      "flip-rotate-90", "flip-rotate-180", "rotate-270"}));
}

TEST(Decoder, AutoOrientAgreesWithVideoflip) {
  for (int orientation = 1; orientation <= 8; ++orientation) {
    const Bytes file = with_exif(scene_jpeg(37, 22, 1), orientation);
    Pipeline turned(decoder_line("auto-orient=true"));
    Pipeline flipped(
        "appsrc name=in ! cudajpegdec ! video/x-raw,format=RGB ! videoflip video-direction=auto ! appsink "
        "name=out");
    EXPECT_EQ(difference(to_picture(feed_buffers(turned, {file}).at(0)).view(),
                         to_picture(feed_buffers(flipped, {file}).at(0)).view()),
              "")
        << orientation;
  }
}

TEST(Decoder, PixelAspectRatioIsTheContainersElseJfifs) {
  Bytes file = scene_jpeg(16, 16, 1);
  constexpr size_t kJfifDensities = 14;
  std::ranges::copy(Bytes{0, 4, 0, 3}, file.begin() + kJfifDensities);
  Pipeline plain(decoder_line());
  EXPECT_EQ(caps_field(feed_buffers(plain, {file}).at(0), "pixel-aspect-ratio"), "4/3");
  Pipeline square(decoder_line("", "RGB,pixel-aspect-ratio=1/1"));
  EXPECT_EQ(feed_buffers(square, {file}).size(), 1);
  Pipeline contained(decoder_line());
  EXPECT_EQ(
      caps_field(feed_buffers(contained, {file}, Feed::Stamped, "image/jpeg,pixel-aspect-ratio=8/9").at(0),
                 "pixel-aspect-ratio"),
      "8/9");
}

TEST(Decoder, NamesASizeThatItCannotGive) {
  Pipeline pipeline("appsrc name=in ! cudajpegdec ! video/x-raw,width=99 ! appsink name=out");
  feed_buffers(pipeline, {scene_jpeg(16, 16, 1)});
  EXPECT_NE(pipeline.error().find("width=(int)99"), std::string::npos) << pipeline.error();
}

}  // namespace
}  // namespace cudaimage::test
