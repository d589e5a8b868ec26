// The input is a stream. Its last byte chooses where it is cut, and how large a picture may be.
#include <algorithm>

#include "kernels/jpeg/syntax/framer.hpp"
#include "kernels/jpeg/syntax/markers.hpp"
#include "tests/fuzz/fuzz.hpp"

using namespace cudaimage;
using test::require;

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size == 0) return 0;
  const std::span stream(data, size - 1);
  const size_t choice = data[size - 1];
  const size_t limit = choice % 4 == 0 ? 500 : SIZE_MAX / 2;
  jpeg::Framer framer(limit);
  framer.set_source(static_cast<jpeg::Framer::Source>(choice % 3));
  uint64_t needed_from = 0;
  const auto check = [&](std::span<const jpeg::Piece> pieces) {
    for (const jpeg::Piece& piece : pieces) {
      require(piece.begin <= piece.end && piece.end <= framer.position(), "a piece lies outside the stream");
      require(piece.begin >= needed_from, "a piece lies in bytes that were given up");
      require(piece.kind != jpeg::Piece::Kind::Oversized || piece.end > limit, "a small picture is refused");
      if (piece.kind != jpeg::Piece::Kind::Picture) continue;
      require(piece.end - piece.begin >= 2 && stream[piece.begin] == jpeg::marker::kPrefix &&
                  stream[piece.begin + 1] == jpeg::marker::kSoi,
              "a picture does not start with SOI");
      needed_from = piece.end;
    }
    needed_from = std::max(needed_from, framer.needed_from());
  };
  for (size_t offset = 0, count = 0; offset < stream.size(); ++count) {
    const size_t length = std::min((choice * choice + count) % (8 * choice + 2), stream.size() - offset);
    check(framer.push(stream.subspan(offset, length)));
    offset += length;
  }
  check(framer.finish());
  return 0;
}
