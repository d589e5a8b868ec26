// The decoder's max-rate, and the encoder's bitrate and max-frame-bytes.
#include <numeric>

#include "tests/elements/decoding.hpp"
#include "tests/support/noisy_clip.hpp"

namespace cudaimage::test::rates {
namespace {

// The indices of the frames that come out. Frame N is at times_ms[N].
std::vector<int> survivors(const std::string& rate, const std::vector<int>& times_ms) {
  Pipeline pipeline(decoder_line("max-rate=" + rate, ""));
  const Bytes file = scene_jpeg(8, 8, 1);
  for (const int time : times_ms) {
    BufferPtr buffer = to_buffer(file);
    buffer->pts = time * GST_MSECOND;
    pipeline.push(std::move(buffer), "image/jpeg,framerate=0/1");
  }
  std::vector<int> indices;
  for (const SamplePtr& frame : pipeline.finish())
    indices.push_back(std::ranges::find(times_ms, time_of(frame) / GST_MSECOND) - times_ms.begin());
  EXPECT_EQ(pipeline.stat("dec", "skipped"), times_ms.size() - indices.size());
  return indices;
}

TEST(MaxRate, IsEvenThroughJitterAndGaps) {
  EXPECT_EQ(survivors("25/2", {0, 46, 74, 127, 153, 206, 247, 275, 313}), (std::vector{0, 2, 4, 6, 8}));
  EXPECT_EQ(survivors("20/1", {0, 40, 80, 120, 160, 200, 240, 280, 320, 360, 400}),
            (std::vector{0, 1, 2, 4, 5, 6, 7, 9, 10}));
  EXPECT_EQ(survivors("25/1", {0, 46, 74, 127, 153}), (std::vector{0, 1, 2, 3, 4}));
  EXPECT_EQ(survivors("25/3", {0, 40, 5000, 5040, 5080, 5120, 5160}), (std::vector{0, 2, 5}));
  EXPECT_EQ(survivors("1/2", {0, 1000, 2000, 2001, 2002, 3000, 4000}), (std::vector{0, 2, 6}));
}

TEST(MaxRate, SkippedFramesAreNotDecodedAndTheCapsStateTheRate) {
  const Bytes good = scene_jpeg(64, 48, 1), cut = slice(good, 0, good.size() - 100);
  for (const Feed feed : {Feed::Stamped, Feed::Unstamped}) {
    Pipeline pipeline(decoder_line("max-rate=25/2", "RGB,framerate=25/2", feed));
    const auto frames =
        feed_buffers(pipeline, {good, cut, good, cut, good}, feed, std::string(kJpegCaps) + ",parsed=true");
    ASSERT_EQ(frames.size(), 3) << pipeline.error();
    EXPECT_EQ(pipeline.stat("dec", "damaged"), 0);
    EXPECT_EQ(differs_from_libjpeg(frames[2], good), "");
    EXPECT_EQ(time_of(frames[2]), 4 * kFrameTime);
    EXPECT_EQ(gst_sample_get_buffer(frames[2].get())->duration, 2 * kFrameTime);
  }
}

TEST(CountedTimestamps, StartAgainAfterAFlush) {
  for (const std::string element : {"cudajpegdec max-rate=25/1", "cudatensor"}) {
    Pipeline pipeline("appsrc name=in format=bytes ! " + element +
                      " name=ours ! appsink name=out sync=false async=false");
    const auto time_of_next = [&] {
      pipeline.push(to_buffer(scene_jpeg(8, 8, 1)), std::string(kJpegCaps) + ",parsed=true");
      return time_of(pipeline.pull());
    };
    EXPECT_EQ(time_of_next(), 0) << element;
    EXPECT_EQ(time_of_next(), kFrameTime) << element;
    GstSegment bytes;
    gst_segment_init(&bytes, GST_FORMAT_BYTES);
    for (GstEvent* event :
         {gst_event_new_flush_start(), gst_event_new_flush_stop(TRUE), gst_event_new_segment(&bytes)})
      gst_pad_send_event(pipeline.pad("ours", "sink"), event);
    EXPECT_EQ(time_of_next(), 0) << element;
  }
}

TEST(CountedTimestamps, WithoutARateFramesOfOneReadShareItsTime) {
  Pipeline pipeline(decoder_line("", ""));
  for (const int index : {3, -1, -1, 5}) pipeline.push(to_buffer(scene_jpeg(8, 8, 1), index), "image/jpeg");
  std::vector<GstClockTime> times;
  for (const SamplePtr& frame : pipeline.finish()) times.push_back(time_of(frame) / kFrameTime);
  EXPECT_EQ(times, (std::vector<GstClockTime>{3, 3, 3, 5}));
}

TEST(MaxRate, ChangesWhilePlaying) {
  Pipeline pipeline(decoder_line("max-rate=60/1", ""));
  const Bytes file = scene_jpeg(8, 8, 1);
  int index = 0;
  for (const auto& [rate, inputs, stated] :
       {std::tuple("60/1", 1, "25/1"), {"5/1", 5, "5/1"}, {"0/1", 1, "25/1"}}) {
    pipeline.set("dec", "max-rate", rate);
    for (int count = 0; count < inputs; ++count) pipeline.push(to_buffer(file, index++), kJpegCaps);
    const SamplePtr frame = pipeline.pull();
    EXPECT_EQ(time_of(frame), (index - 1) * kFrameTime);
    EXPECT_EQ(caps_field(frame, "framerate"), stated);
  }
}

TEST(MaxRate, PlaceholdersKeepToItAndUntimedFramesCountThirtyASecond) {
  const Bytes file = scene_jpeg(8, 8, 1), junk(20, 7);
  Pipeline pipeline(decoder_line("max-rate=25/2 placeholders=true", ""));
  EXPECT_EQ(feed_buffers(pipeline, {file, junk, junk, file, file}).size(), 3);
  EXPECT_EQ(pipeline.stat("dec", "dropped"), 2);

  Pipeline untimed(decoder_line("max-rate=10/1", "", Feed::Unstamped));
  EXPECT_EQ(feed_buffers(untimed, std::vector(12, file), Feed::Unstamped, "image/jpeg").size(), 4);
  EXPECT_EQ(stream_warnings(untimed), 0);
}

constexpr int kWidth = 64, kHeight = 48;

Picture scene(double noise, int seed = 1) {
  Random random(seed);
  return with_noise(view_of_landscape(Format::GRAY8, kWidth, kHeight), random, noise);
}

struct File {
  double time, bytes;
  int quantisers;  // their sum, which falls as the quality rises
};

struct Stream {
  std::string properties;
  int frames = 100;
  std::function<Picture(int)> picture = [](int index) { return scene(8, index); };
  std::function<double(int)> time = [](int index) { return index / 25.0; };
  std::string stated_rate = "25/1";
  int dropped = 0;

  std::vector<File> encode() {
    Pipeline pipeline("appsrc name=in ! cudajpegenc name=enc async-depth=8 " + properties +
                      " ! appsink name=out sync=false");
    for (int index = 0; index < frames; ++index) {
      BufferPtr buffer = to_buffer(picture(index), -1);
      buffer->pts = std::llround(time(index) * GST_SECOND);
      pipeline.push(std::move(buffer), raw_caps(Format::GRAY8, kWidth, kHeight, ",framerate=" + stated_rate));
    }
    std::vector<File> files;
    for (const SamplePtr& frame : pipeline.finish()) {
      const Bytes bytes = to_bytes(frame);
      const auto table = std::ranges::search(bytes, std::array<uint8_t, 2>{0xff, 0xdb}).end() + 3;
      files.push_back(
          {1.0 * time_of(frame) / GST_SECOND, 1.0 * bytes.size(), std::accumulate(table, table + 64, 0)});
    }
    dropped = static_cast<int>(pipeline.stat("enc", "dropped"));
    EXPECT_EQ(files.size() + dropped, frames) << pipeline.error();
    EXPECT_EQ(stream_warnings(pipeline) == 0, dropped == 0);
    return files;
  }
};

// Over every two seconds that begin with a frame.
void expect_rate(const std::vector<File>& files, double kilobits, double least = 0.9) {
  ASSERT_GT(files.back().time, 2);
  for (auto first = files.begin(); first->time + 2 <= files.back().time; ++first) {
    double bytes = 0;
    for (auto file = first; file->time < first->time + 1.9999; ++file) bytes += file->bytes;
    const double share = bytes * 8 / 2 / (kilobits * 1000);
    ASSERT_TRUE(share >= least && share <= 1.1)
        << share << " of " << kilobits << " from " << first->time << " s";
  }
}

TEST(Bitrate, SteadyInputGivesTheRateAtASteadyQuality) {
  for (const int kilobits : {150, 220}) {
    const std::vector<File> files = Stream{"bitrate=" + std::to_string(kilobits), 75}.encode();
    expect_rate(files, kilobits);
    const auto [finest, coarsest] = std::ranges::minmax(files, {}, &File::quantisers);
    EXPECT_LE(coarsest.quantisers, 1.12 * finest.quantisers) << kilobits;
  }
}

TEST(Bitrate, HoldsThroughCutsAndFades) {
  Stream stream{"bitrate=200 quality=100", 130};
  stream.picture = [](int index) {
    return scene(index < 20 ? 0 : (index < 45 ? 70 : (index < 60 ? 2 : index - 58)), index);
  };
  expect_rate(stream.encode(), 200);
  EXPECT_EQ(stream.dropped, 0);
}

// If these frames were encoded again to one size, their qualities would lie far apart.
TEST(Bitrate, FramesThatAllDifferShareAQuality) {
  Stream stream{"bitrate=200"};
  stream.picture = [](int index) { return scene(std::array{0, 30, 10}[index % 3], index); };
  const std::vector<File> files = stream.encode();
  expect_rate(files, 200);
  const auto [finest, coarsest] = std::ranges::minmax(std::span(files).subspan(50), {}, &File::quantisers);
  EXPECT_LE(coarsest.quantisers, 1.3 * finest.quantisers);
}

TEST(Bitrate, FollowsTheTimestampsAndNotTheCaps) {
  for (const auto& [rate, stated] : {std::pair(1, "1/1"), {5, "0/1"}, {10, "30/1"}, {15, "10/1"}}) {
    Stream stream{"bitrate=" + std::to_string(8 * rate), 4 * rate + 1};
    stream.time = [rate = rate](int index) { return 1.0 * index / rate; };
    stream.stated_rate = stated;
    expect_rate(stream.encode(), 8 * rate);
  }
}

TEST(Bitrate, AStallIsNotMadeUpFor) {
  for (const int resumption : {1, 20}) {
    Stream stream{"bitrate=200", 70};
    stream.time = [&](int index) { return index / 25.0 + (index < resumption ? 0 : 1.5); };
    const std::vector<File> files = stream.encode();
    ASSERT_EQ(stream.dropped, 0);
    // The second frame may as well be that of a slow stream, and those in flight start at its quality.
    for (const File& file : std::span(files).subspan(2))
      EXPECT_NEAR(file.bytes, 1000, resumption == 1 ? 330 : 100) << file.time;
  }
}

TEST(Bitrate, ABurstCostsTheFramesAfterItALittleEach) {
  Stream stream{"bitrate=200"};
  stream.time = [](int index) { return index < 20 || index > 40 ? index / 25.0 : 1.56 + index / 1000.0; };
  stream.stated_rate = "0/1";
  const std::vector<File> files = stream.encode();
  ASSERT_EQ(stream.dropped, 0);
  expect_rate(files, 200, 0.6);  // the burst itself may take 0.84 s of the two
  EXPECT_GT(std::ranges::min(files, {}, &File::bytes).bytes, 550);
}

TEST(Bitrate, QualityAndMaxFrameBytesAreUpperBounds) {
  const std::vector<File> plain = Stream{"quality=60", 12}.encode();
  const std::vector<File> ample = Stream{"quality=60 bitrate=5000", 12}.encode();
  const std::vector<File> capped = Stream{"bitrate=5000 max-frame-bytes=700", 12}.encode();
  for (size_t index = 0; index < plain.size(); ++index) {
    EXPECT_EQ(ample.at(index).bytes, plain[index].bytes);
    EXPECT_NEAR(capped.at(index).bytes, 670, 30);
  }
}

TEST(Bitrate, WhatIsTooMuchAtAnyQualityLosesFramesEvenly) {
  Stream stream{"bitrate=30"};
  const std::vector<File> files = stream.encode();
  expect_rate(files, 30);
  EXPECT_GT(stream.dropped, 50);
  for (size_t index = 1; index < files.size(); ++index)
    EXPECT_LT(files[index].time - files[index - 1].time, 0.21);
}

TEST(MaxFrameBytes, EachFrameIsWithinTwoOfTheBestQualityThatFits) {
  constexpr size_t kLimit = 1000;
  const std::array pictures = {scene(10), scene(10, 2), scene(60),
                               scene(3),  scene(25),    Picture(Format::GRAY8, kWidth, kHeight)};
  const auto encode = [](Pipeline& pipeline, const Picture& picture) {
    pipeline.push(to_buffer(picture), raw_caps(Format::GRAY8, kWidth, kHeight));
    return to_bytes(pipeline.pull());
  };
  for (const std::string settings : {"optimize-huffman=true", "progressive=true"}) {
    const std::string line = "appsrc name=in ! cudajpegenc name=enc " + settings;
    Pipeline limited(line + " max-frame-bytes=1000 ! appsink name=out sync=false");
    Pipeline plain(line + " backend=cpu ! appsink name=out sync=false");
    for (const Picture& picture : pictures) {
      const Bytes file = encode(limited, picture);
      std::vector<Bytes> best;
      for (int quality = 85; best.size() < 3; --quality) {
        plain.set("enc", "quality", std::to_string(quality));
        const Bytes other = encode(plain, picture);
        if (other.size() <= kLimit || !best.empty()) best.push_back(other);
      }
      EXPECT_LE(file.size(), kLimit);
      EXPECT_EQ(std::ranges::count(best, file), 1) << settings;
    }
  }
}

TEST(MaxFrameBytes, AFrameThatCannotFitIsDroppedAlone) {
  Stream stream{"max-frame-bytes=400", 5};
  stream.picture = [](int index) {
    return index == 2 ? scene(200) : Picture(Format::GRAY8, kWidth, kHeight);
  };
  const std::vector<File> files = stream.encode();
  ASSERT_EQ(stream.dropped, 1);
  EXPECT_EQ(files[2].time, 3 / 25.0);
  EXPECT_EQ(files[2].quantisers, files[0].quantisers);
}

}  // namespace
}  // namespace cudaimage::test::rates
