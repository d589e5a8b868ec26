#include "kernels/jpeg/syntax/framer.hpp"

#include <gtest/gtest.h>

#include "kernels/jpeg/syntax/marker_search.hpp"
#include "tests/support/jpeg_bytes.hpp"
#include "tests/support/reference_jpeg.hpp"

namespace cudaimage::test {
namespace {

using Source = jpeg::Framer::Source;

// The bytes of each picture; an empty entry for junk, and {0} for an oversized picture.
std::vector<Bytes> split(const std::vector<Bytes>& buffers, uint64_t limit = 1 << 20,
                         Source source = Source::Unknown) {
  jpeg::Framer framer(limit);
  framer.set_source(source);
  Bytes stream;
  std::vector<Bytes> found, doubtful;
  uint64_t released = 0;
  const auto collect = [&](std::span<const jpeg::Piece> pieces) {
    for (const jpeg::Piece& piece : pieces) {
      EXPECT_GE(piece.begin, released);
      if (piece.role == jpeg::Role::Confirming) std::ranges::copy(doubtful, std::back_inserter(found));
      if (piece.role != jpeg::Role::PossiblePreview) doubtful.clear();
      (piece.role == jpeg::Role::PossiblePreview ? doubtful : found)
          .push_back(piece.kind == jpeg::Piece::Kind::Oversized ? Bytes{0}
                                                                : slice(stream, piece.begin, piece.end));
    }
    released = framer.needed_from();
  };
  for (const Bytes& buffer : buffers) {
    std::ranges::copy(buffer, std::back_inserter(stream));
    collect(framer.push(buffer));
  }
  collect(framer.finish());
  return found;
}

void expect_at_any_cut(const Bytes& stream, const std::vector<Bytes>& pictures) {
  Random random(1);
  for (const int longest : {1, 2, 5, 300, 100000}) {
    std::vector<Bytes> buffers;
    for (size_t at = 0; at < stream.size(); at += buffers.back().size()) {
      buffers.push_back(slice(stream, at, at + random_int(random, 1, longest)));
    }
    for (const Source source : {Source::Unknown, Source::OneFile})
      EXPECT_EQ(split(buffers, 1 << 20, source), pictures) << "in pieces of up to " << longest;
  }
  for (size_t cut = 1; cut < stream.size(); cut += 1 + stream.size() / 4000)
    ASSERT_EQ(split({slice(stream, 0, cut), slice(stream, cut)}, 1 << 20, Source::OneFile), pictures) << cut;
}

class Framer : public testing::Test {
 protected:
  const Bytes plain = scene_jpeg(64, 40, 1);
  const Bytes small = scene_jpeg(8, 8, 2);
  const Bytes progressive = scene_jpeg(64, 40, 3, {.restart_interval = 2, .progressive = true});
};

TEST_F(Framer, SkipsWhatLiesBetweenPictures) {
  expect_at_any_cut(join({{1, 0xFF, 0xFF},
                          plain,
                          Bytes(9, 0xFF),
                          progressive,
                          {0xFF, 0xD9, 0xFF, 0xD8, 7},
                          small,
                          Bytes(5)}),
                    {plain, progressive, small});
}

TEST_F(Framer, AMissingEoiEndsAtTheNextSoi) {
  const Bytes open = slice(plain, 0, plain.size() - 2);
  expect_at_any_cut(join({open, open}), {open, open});
}

TEST_F(Framer, FindsTheEndAtEveryPlaceInALongScan) {
  Bytes scan = slice(small, 0, segment_end(small, find_marker(small, marker::kSos)));
  for (int length = 0; length < 1300; ++length) {
    const Bytes picture = join({scan, {marker::kPrefix, marker::kEoi}});
    ASSERT_EQ(split({join({picture, Bytes(600), small})}), (std::vector<Bytes>{picture, small})) << length;
    const Bytes data[] = {
        {7}, {marker::kPrefix, marker::kStuffing}, {0xD9}, {marker::kPrefix, marker::kRst7}, {0}};
    std::ranges::copy(data[length % std::size(data)], std::back_inserter(scan));
  }
}

TEST(MarkerSearch, FindsTheFirstMarkerAtEveryPlaceAcrossPages) {
  constexpr size_t kSize = 36'000;
  Bytes scan(kSize, 0x55);
  for (size_t at = 0; at + 2 <= kSize; at += 300) {
    scan[at] = 0xFF;
    scan[at + 1] = at % 900 == 0 ? 0xD3 : 0x00;  // a restart or a stuffed byte
  }
  EXPECT_EQ(jpeg::plain_bytes(scan.data(), kSize), kSize);
  for (size_t at = 2; at + 2 <= kSize; ++at) {
    if (at % 300 < 2 || at % 300 == 299) continue;
    Bytes marked = scan;
    for (const size_t place : {at, at + 4000}) {
      if (place + 2 <= kSize) std::ranges::copy(Bytes{0xFF, 0xD9}, &marked[place]);
    }
    // It may stop at a restart shortly before.
    const size_t plain = jpeg::plain_bytes(marked.data(), kSize);
    ASSERT_TRUE(plain == at || (plain < at && at - plain <= 64 && plain % 900 == 0)) << at << " " << plain;
  }
}

TEST_F(Framer, AThumbnailIsNoPicture) {
  const Bytes photo = with_exif(plain, 1, small);
  expect_at_any_cut(join({photo, photo}), {photo, photo});
  const size_t thumbnail = segment_end(photo, 2) - small.size();
  EXPECT_EQ(split({slice(photo, 0, thumbnail), slice(photo, thumbnail)}), std::vector<Bytes>{photo});
}

TEST_F(Framer, CompanionsAreNoPicturesButAStrippedAnnouncementCostsNone) {
  const Bytes photo = with_mpf_index(plain, small.size());
  expect_at_any_cut(join({photo, small, photo, progressive, small}), {photo, photo, progressive, small});
  const Bytes portrait = with_segment(
      plain, marker::kApp1, R"(http://ns.adobe.com/xap/1.0/ Item:Mime="image/jpeg" Item:Mime="image/jpeg")");
  expect_at_any_cut(join({portrait, small, plain}), {portrait, plain});
  expect_at_any_cut(join({portrait, with_exif(plain, 1)}), {portrait, with_exif(plain, 1)});
}

TEST_F(Framer, AFalseSegmentInAScanSwallowsNothing) {
  for (const uint8_t code : {0xE5, 0xC4, 0xD8}) {
    const Bytes corrupt =
        join({slice(plain, 0, plain.size() - 40), {0xFF, code, 0x70, 0}, slice(plain, plain.size() - 40)});
    expect_at_any_cut(join({corrupt, plain}), {corrupt, plain});
  }
}

TEST_F(Framer, FollowsACameraThatSendsAFrameABuffer) {
  const Bytes cut_in_tables = slice(plain, 0, 200);
  const Bytes cut_in_exif = slice(with_exif(plain, 1, small), 0, 100);
  EXPECT_EQ(
      split({Bytes(3), plain, cut_in_tables, cut_in_exif, plain, slice(plain, 700), {}, plain, Bytes(3)}),
      (std::vector<Bytes>{{}, plain, cut_in_tables, cut_in_exif, plain, {}, {}, plain, {}}));
}

TEST_F(Framer, APhotoIsOneFrameWhateverFollowsIt) {
  const Bytes photo = with_exif(plain, 1), text = text_bytes("a maker's trailer");
  Random random(1);
  Bytes video(20000);
  for (uint8_t& byte : video) byte = random();
  for (const uint8_t code : {0x3A, 0xE1, 0xC0, 0xDA})
    video = inserted(video, 70 * code, {0xFF, 0xD8, 0xFF, code, 0, 40});
  for (const Bytes& trailer : {small, join({scene_jpeg(32, 20, 4), Bytes(9), small}), join({text, plain}),
                               video, join({text, slice(small, 0, 300)}), Bytes(9000)}) {
    SCOPED_TRACE(trailer.size());
    expect_at_any_cut(join({photo, trailer}), {photo});
    expect_at_any_cut(join({photo, trailer, photo, trailer}), {photo, photo});
  }
  expect_at_any_cut(join({plain, text, small, text}), {plain});
  expect_at_any_cut(join({small, video}), {small});
}

TEST_F(Framer, MjpegKeepsEveryFrameThroughChangesOfSize) {
  const Bytes photo = with_exif(plain, 1), small_photo = with_exif(small, 1),
              boundary = text_bytes("--frame\r\n");
  const auto described = [](const Bytes& file) {
    return with_segment(file, marker::kApp1, "http://ns.adobe.com/xap/1.0/");
  };
  const Bytes a = scene_jpeg(40, 8, 1), b = scene_jpeg(32, 8, 1), c = scene_jpeg(24, 8, 1);
  for (const std::vector<Bytes>& frames :
       std::vector<std::vector<Bytes>>{{plain, small, plain, a},
                                       {photo, small_photo, photo},
                                       {photo, small, small, a},
                                       {photo, a, b, c, small},
                                       {photo, small, progressive},
                                       {photo, photo, photo, a, b, photo},
                                       {described(plain), described(a), described(b)}}) {
    Bytes bare, wrapped;
    for (const Bytes& frame : frames) {
      bare = join({bare, frame});
      wrapped = join({wrapped, boundary, frame});
    }
    expect_at_any_cut(bare, frames);
    expect_at_any_cut(wrapped, frames);
  }
}

TEST_F(Framer, AnSoiMayBeDoubledOrHaveSpareBytesAfterIt) {
  const Bytes spare = inserted(plain, 2, {0, 7, 7});
  expect_at_any_cut(join({slice(plain, 0, 2), plain, spare, slice(small, 0, 2), small}),
                    {plain, spare, small});
}

TEST_F(Framer, AFileOfOnlyAnSoiTakesNothingFromTheNext) {
  const Bytes only_soi = {0xFF, 0xD8, 0, 0}, cut = slice(plain, 0, 200);
  for (const Bytes& next : {plain, cut}) {
    EXPECT_EQ(split({only_soi, join({{0, 0, 0}, next}), small}, 1 << 20, Source::FileABuffer),
              (std::vector<Bytes>{{}, next, small}));
    // The second SOI lies across the cut.
    EXPECT_EQ(split({join({only_soi, {0xFF}}), slice(next, 1), small}, 1 << 20, Source::FileABuffer),
              (std::vector<Bytes>{next, small}));
  }
}

TEST_F(Framer, AFrameCutInsideASegmentSwallowsNoOther) {
  const Bytes long_segment = with_segment(plain, marker::kApp1, std::string(5000, 'x'));
  for (const Bytes& cut :
       {slice(long_segment, 0, 90), slice(plain, 0, find_marker(plain, marker::kDht) + 50)}) {
    expect_at_any_cut(join({cut, small}), {cut, small});
    expect_at_any_cut(join({cut, small, plain, plain, plain, plain}),
                      {cut, small, plain, plain, plain, plain});
    EXPECT_EQ(split({cut, cut, small}, 1 << 20, Source::FileABuffer), (std::vector<Bytes>{cut, cut, small}));
  }
}

TEST_F(Framer, AnOddThumbnailIsNotTakenForASwallowedFrame) {
  for (const Bytes& thumbnail :
       {slice(small, 0, small.size() - 2), Bytes{0xFF, 0xD8, 0xFF, 1, 2, 3, 4, 5, 6, 7}}) {
    const Bytes photo = with_exif(plain, 1, thumbnail), spare = inserted(photo, segment_end(photo, 2), {7});
    expect_at_any_cut(spare, {spare});
  }
}

TEST_F(Framer, AThumbnailMayLieBetweenScans) {
  const Bytes photo = with_exif(plain, 1, small);
  const Bytes file = inserted(progressive, find_markers(progressive, marker::kSos, marker::kSos).at(1),
                              slice(photo, 2, segment_end(photo, 2)));
  expect_at_any_cut(join({file, plain}), {file, plain});
}

TEST_F(Framer, SpareBytesInAHeaderCostNoFrameAfterOtherData) {
  const Bytes text = text_bytes("STAT");
  for (const Bytes& frame :
       {inserted(plain, segment_end(plain, 2), Bytes(40, 7)), inserted(plain, 2, Bytes(40, 0xFF))})
    expect_at_any_cut(join({text, frame, text, frame, text}), {frame, frame});
}

TEST_F(Framer, EachBadFileCountsOnce) {
  const Bytes cut_scan = slice(plain, 0, plain.size() - 100), text = text_bytes("no picture");
  const Bytes headless = slice(plain, find_marker(plain, marker::kSos)), cut_header = slice(plain, 0, 200);
  const std::vector<Bytes> bad = {cut_scan, cut_header, slice(with_exif(plain, 1, small), 0, 100),
                                  text,     headless,   {}};
  for (const Bytes& first : bad) {
    for (const Bytes& second : bad) {
      const auto kept = [](const Bytes& file) {
        return file.size() > 2 && file[1] == marker::kSoi ? file : Bytes{};
      };
      EXPECT_EQ(split({first, second, plain, first, second}, 1 << 20, Source::FileABuffer),
                (std::vector<Bytes>{kept(first), kept(second), plain, kept(first), kept(second)}))
          << first.size() << " and " << second.size();
      EXPECT_EQ(split({plain, first, second, plain}),
                (std::vector<Bytes>{plain, kept(first), kept(second), plain}));
    }
  }
}

TEST_F(Framer, ASourceOfFilesMayHoldClipsOrPiecesOfOne) {
  EXPECT_EQ(split({join({plain, plain}), slice(plain, 0, 700), slice(plain, 700), small}, 1 << 20,
                  Source::FileABuffer),
            (std::vector<Bytes>{plain, plain, plain, small}));
}

TEST_F(Framer, LetsGoOfAnOversizedPicture) {
  const Bytes endless = slice(small, 0, small.size() - 2);
  EXPECT_EQ(split({endless, Bytes(900), Bytes(900), small}, 1000), (std::vector<Bytes>{{0}, small}));
}

}  // namespace
}  // namespace cudaimage::test
