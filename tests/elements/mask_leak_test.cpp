// What cudamask hides stays hidden, however the file is damaged and the picture is turned.
#include "tests/elements/decoding.hpp"

namespace cudaimage::test::mask_leaks {
namespace {

constexpr int kWidth = 160, kHeight = 96;     // as stored
constexpr Rectangle kSecret{32, 32, 48, 32};  // whole MCUs, so that no other block holds any of it
constexpr const char* kSink = " ! video/x-raw,format=GRAY8 ! appsink name=out sync=false";

// The secret's place for a viewer, by the definitions of EXIF.
std::string region_as_shown(int orientation) {
  double x = 1.0 * kSecret.x / kWidth, y = 1.0 * kSecret.y / kHeight - 0.1;
  double width = 1.0 * kSecret.width / kWidth, height = 1.0 * kSecret.height / kHeight + 0.1;
  if (orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8) x = 1 - x - width;
  if (orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7) y = 1 - y - height;
  if (orientation >= 5) {
    std::swap(x, y);
    std::swap(width, height);
  }
  return testing::PrintToString(x - 1e-3) + ',' + testing::PrintToString(y - 1e-3) + ',' +
         testing::PrintToString(width + 2e-3) + ',' + testing::PrintToString(height + 2e-3);
}

Bytes file_with_secret(unsigned secret, int orientation, const ReferenceJpegSettings& settings) {
  Picture scene = scene_picture(Format::RGB, kWidth, kHeight);
  Random random(secret);
  fill_scene(scene.view().crop(kSecret), random);
  return with_exif(reference_encode(scene.view(), settings), orientation);
}

// Bytes are lost, repeated, replaced or cut off, a few or a packet of them, anywhere after SOI.
Bytes damaged(Bytes file, Random& random) {
  const int size = static_cast<int>(file.size()), at = random_int(random, 3, size - 3);
  const int end = std::min(at + random_choice(random, std::array{1, 1, 2, 5, 30, 200, 1400}), size - 2);
  switch (random_int(random, 0, 5)) {
    case 0:
      return slice(file, 0, at);
    case 1:
      return inserted(file, at, slice(file, at, end));
    case 2:
      std::generate(&file[at], &file[end], [&] { return random(); });
      return file;
    case 3:
      file[at] ^= 1 << random_int(random, 0, 7);
      return file;
    default:
      return erased(file, at, end);
  }
}

std::string random_line(Random& random, int orientation) {
  const auto scaler = [&](const char* direction) {
    return " ! cudadownscale factor=" + std::to_string(random_int(random, 1, 2)) +
           " video-direction=" + direction;
  };
  std::string line = "appsrc name=in ! cudajpegdec max-errors=-1 auto-orient=";
  line += random_choice(random, std::array{"true", "false"});
  line += random_choice(
      random, std::array<std::string, 4>{"", " ! cudamedian radius=0", scaler("identity"), scaler("auto")});
  line += " ! cudamask regions=" + region_as_shown(orientation);
  line += scaler(
      random_choice(random, std::array{"identity", "90r", "180", "90l", "horiz", "vert", "ul-lr", "auto"}));
  for (const char* side : {"left", "right", "top", "bottom"})
    line += std::string(" crop-") + side + '=' + std::to_string(random_int(random, 0, 9));
  return line + kSink;
}

// Only libjpeg-turbo 3 reads that, as we do.
bool says_12_bits(const Bytes& file, const Bytes& clean) {
  const size_t precision = find_markers(clean, marker::kSof0, marker::kSof2).at(0) + 4;
  return file.size() == clean.size() && file[precision] == 12;
}

bool is_plain(const Picture& picture) {
  const ImageView view = picture.view();
  const int level = sample(view, 0, 0, 0);
  return difference(
             view, painted(view.format, view.width, view.height, [&](int, int, int) { return level; }).view())
      .empty();
}

// libjpeg-turbo says which damage can be detected. Such a frame is left out or covered, unless the damage has
// changed no pixel.
TEST(MaskLeaks, NoDamageThatCanBeDetectedShowsAnything) {
  constexpr int kFaults = 40;
  const int round_count = emulated() ? 3 : rounds(48);
  Random random(25);
  int detectable = 0;
  for (int round = 0; round < round_count; ++round) {
    const int orientation = 1 + round % 8;
    ReferenceJpegSettings settings{.restart_interval = random_choice(random, std::array{0, 0, 1, 10}),
                                   .optimize = round % 3 == 0,
                                   .progressive = round % 5 == 0};
    settings.sampling[0] = random_choice(random, std::array<std::array<int, 2>, 3>{{{2, 2}, {2, 1}, {1, 1}}});
    const Bytes clean = file_with_secret(1, orientation, settings);
    std::vector files = {clean, file_with_secret(2, orientation, settings)};
    for (int fault = 0; fault < kFaults; ++fault)
      files.insert(files.end(), {damaged(clean, random), clean, clean});

    const std::string line = random_line(random, orientation);
    SCOPED_TRACE(line + ", round " + std::to_string(round));
    Pipeline pipeline(line);
    const std::vector<SamplePtr> frames = feed_buffers(pipeline, files);
    ASSERT_GE(frames.size(), 2 + 2 * kFaults) << pipeline.error();
    const Picture masked = to_picture(frames[0]);
    ASSERT_FALSE(is_plain(masked));
    for (const SamplePtr& frame : frames) {
      const size_t index = time_of(frame) / kFrameTime;
      const bool is_sound = index < 2 || files[index] == clean;
      if (!is_sound && (!reference_complains(files[index]) || says_12_bits(files[index], clean))) continue;
      detectable += !is_sound;
      const Picture picture = to_picture(frame);
      if (!is_sound && is_plain(picture)) continue;
      EXPECT_EQ(difference(picture.view(), masked.view()), "") << "frame " << index;
    }
  }
  EXPECT_GT(detectable, round_count * kFaults / 3);
}

TEST(MaskLeaks, RepeatedIntervalsAreCoveredEvenInASinglePhoto) {
  const Bytes clean = scene_jpeg(kWidth, kHeight, 1, {.restart_interval = 2});
  const std::vector<size_t> restarts = find_markers(clean, marker::kRst0, marker::kRst7);
  const Bytes repeated = inserted(clean, restarts[10], slice(clean, restarts[2], restarts[10]));
  const Bytes closed = inserted(clean, clean.size() - 2, {marker::kPrefix, marker::kRst0 + 29 % 8});
  for (const Bytes& file : {repeated, closed}) {
    Pipeline pipeline(std::string("appsrc name=in ! cudajpegdec ! cudamask regions=0,0,0.1,0.1") + kSink);
    EXPECT_EQ(is_plain(to_picture(feed_buffers(pipeline, {file}).at(0))), file == repeated);
  }
}

// Each frame is covered, or is the same for two secrets.
void expect_no_secret(const std::string& elements,
                      const std::function<std::vector<Bytes>(unsigned)>& stream_with, Feed feed,
                      size_t least_shown) {
  std::vector<std::vector<SamplePtr>> runs;
  for (const unsigned secret : {1, 2}) {
    Pipeline pipeline(std::string("appsrc name=in") + (feed == Feed::Stamped ? "" : " format=bytes") +
                      " ! cudajpegdec ! " + elements + "cudamask regions=" + region_as_shown(6) + kSink);
    runs.push_back(feed_buffers(pipeline, stream_with(secret), feed));
  }
  ASSERT_EQ(runs[0].size(), runs[1].size());
  size_t shown = 0;
  for (size_t index = 0; index < runs[0].size(); ++index) {
    EXPECT_EQ(difference(to_picture(runs[0][index]).view(), to_picture(runs[1][index]).view()), "") << index;
    shown += !is_plain(to_picture(runs[0][index]));
  }
  EXPECT_GE(shown, least_shown);
}

TEST(MaskLeaks, TheThumbnailOfAFrameThatHasLostItsStartIsCovered) {
  for (const Feed feed : {Feed::Stamped, Feed::Unstamped}) {
    expect_no_secret(
        "",
        [](unsigned secret) {
          const Bytes file = with_exif(without_segments(file_with_secret(secret, 6, {}), marker::kApp1), 6,
                                       scene_jpeg(40, 24, secret));
          return std::vector{slice(file, 9),      file, file, file, slice(file, 2), slice(file, 20),
                             erased(file, 2, 20), file};
        },
        feed, 4);
  }
}

TEST(MaskLeaks, AnOrientationOutlivesAFaultInItsHeader) {
  expect_no_secret(
      "",
      [](unsigned secret) {
        const Bytes file = file_with_secret(secret, 6, {}), soi = slice(file, 0, 2);
        const Bytes xmp =
            with_segment(soi, marker::kApp1, std::string_view("http://ns.adobe.com/xap/1.0/\0<x/>", 33));
        Bytes misnamed = file;
        misnamed[6] = 'X';
        return std::vector{inserted(file, segment_end(file, 2), xmp), file, misnamed};
      },
      Feed::Stamped, 2);
}

TEST(MaskLeaks, ASmallerPictureAfterAPhotoMayBeItsPreviewAndIsCovered) {
  expect_no_secret(
      "",
      [](unsigned secret) {
        return std::vector<Bytes>{join({file_with_secret(secret, 6, {}), scene_jpeg(120, 96, secret)})};
      },
      Feed::Unstamped, 1);
}

TEST(MaskLeaks, AFrameThatVideorateHoldsPastTheNextTagKeepsItsMask) {
  expect_no_secret(
      "videorate ! ",
      [](unsigned secret) {
        const Bytes six = file_with_secret(secret, 6, {}), other = file_with_secret(1, 3, {});
        return std::vector{six, other, six, six, other};
      },
      Feed::Stamped, 5);
}

TEST(MaskLeaks, TheFlagOfADamagedFrameSurvivesEveryElement) {
  constexpr const char* kOwnGuide =
      "tee name=both ! queue ! joint.guide both. ! queue ! cudadownscale factor=1 ! video/x-raw,format=GRAY8"
      " ! cudajointbilateral name=joint";
  const Bytes clean = scene_jpeg(kWidth, kHeight, 1), cut = slice(clean, 0, clean.size() / 2);
  for (const std::string between :
       {"cudamedian", "cudabilateral strength=auto history=8", "cudadownscale video-direction=90r",
        "cudamask regions=0,0,0.1,0.1", "cudajpegenc ! cudajpegdec", kOwnGuide}) {
    Pipeline pipeline("appsrc name=in ! cudajpegdec ! " + between +
                      " ! cudamask roi-type=face mode=pixelate ! cudadownscale factor=1" + kSink);
    const std::vector<SamplePtr> frames = feed_buffers(pipeline, {clean, cut, clean});
    ASSERT_EQ(frames.size(), 3) << between << pipeline.error();
    for (size_t index = 0; index < frames.size(); ++index) {
      EXPECT_EQ(corrupted(frames[index]), index == 1) << between;
      EXPECT_EQ(is_plain(to_picture(frames[index])), index == 1) << between;
    }
  }
}

TEST(MaskLeaks, AMaskWithNothingToHideCoversNoDamagedFrame) {
  const Bytes clean = scene_jpeg(kWidth, kHeight, 1);
  Pipeline pipeline(std::string("appsrc name=in ! cudajpegdec ! cudamask") + kSink);
  EXPECT_FALSE(is_plain(to_picture(feed_buffers(pipeline, {slice(clean, 0, clean.size() / 2)}).at(0))));
}

TEST(MaskLeaks, ACameraThatAlwaysPadsItsScansIsNotCovered) {
  const Bytes clean = scene_jpeg(kWidth, kHeight, 1);
  for (const Bytes& padding : {Bytes(1, 0), Bytes(7, 0), Bytes(300, 0), Bytes{0x12, 0x34, 0x56}}) {
    Pipeline pipeline(std::string("appsrc name=in ! cudajpegdec ! cudamask regions=0,0,0.1,0.1") + kSink);
    const auto frames = feed_buffers(pipeline, std::vector(4, inserted(clean, clean.size() - 2, padding)));
    EXPECT_EQ(
        std::ranges::count_if(frames, [](const SamplePtr& frame) { return !is_plain(to_picture(frame)); }), 4)
        << padding.size();
  }
}

}  // namespace
}  // namespace cudaimage::test::mask_leaks
