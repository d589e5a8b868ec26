#pragma once

#include <string>

#include "kernels/jpeg/encode/encode.hpp"
#include "tests/support/files.hpp"

namespace cudaimage::test {

inline constexpr auto kEightBitEncoderFormats =
    std::span(kEncoderFormats).first<kEncoderFormats.size() - kDeepFormats.size()>();

// The file that the encoder must write for any of its formats, without metadata: libjpeg-turbo's, from
// full-size pixels with repeated chroma.
Bytes expected_jpeg(ImageView image, const EncodeOptions& settings = {});

// Empty if the files are equal; else where they part.
std::string file_difference(std::span<const uint8_t> actual, std::span<const uint8_t> expected);

}  // namespace cudaimage::test
