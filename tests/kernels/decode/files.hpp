// Generated JPEG files of every kind.
#pragma once

#include <string_view>

#include "tests/support/deep_jpeg.hpp"
#include "tests/support/jpeg_bytes.hpp"
#include "tests/support/reference_jpeg.hpp"

namespace cudaimage::test {

// Of any sampling, colour space, quality, restart interval, tables and order of scans, with a content that
// may be a scene, noise, flat or periodic.
Bytes random_sequential_file(Random& random, int width, int height);

// Likewise, and mostly with a random script of scans.
Bytes random_progressive_file(Random& random, int width, int height);

// Sequential or progressive.
Bytes random_arithmetic_file(Random& random, int width, int height);

LosslessSettings random_lossless_settings(Random& random);
Picture random_content(Random& random, Format format, int width, int height);

// Mostly sequential ones of 8 bits, but also every other kind that decodes.
Bytes random_file_of_any_kind(Random& random, int width, int height);

// `file` with a few bytes changed, inserted or removed, or cut off; mostly in its scans.
Bytes mutated(Bytes file, Random& random);

// For `adjust`: a sequential file with a scan for each component.
void scan_components_apart(jpeg_compress_struct& codec);

}  // namespace cudaimage::test
