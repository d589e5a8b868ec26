// Public test files, which are not part of the project.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "kernels/jpeg/libjpeg.hpp"
#include "kernels/jpeg/syntax/mender.hpp"
#include "tests/kernels/decode/decoding.hpp"
#include "tests/support/backend.hpp"
#include "tests/support/reference_jpeg.hpp"

namespace cudaimage::test {
namespace {

namespace fs = std::filesystem;

bool names_a_cause(std::string_view message) {
  return std::ranges::any_of(std::array{"arithmetic", "JPEG-LS"},
                             [&](const char* cause) { return message.find(cause) != message.npos; });
}

bool is_arithmetic(const Bytes& file) {
  jpeg::Decompressor codec;
  codec.call(jpeg_mem_src, file.data(), file.size());
  codec.call(jpeg_read_header, TRUE);
  return codec->arith_code;
}

// The Python tests compare the samples of 12-bit and lossless files.
TEST(DecodeCorpus, EveryFileIsExactOrRefusedByName) {
  const char* shared = std::getenv("CUDAIMAGE_SHARED_DIR");
  if (!shared) GTEST_SKIP() << "CUDAIMAGE_SHARED_DIR is not set";
  Workspace workspace(backend());
  int decoded = 0, refused = 0;
  for (const fs::path& path : fs::recursive_directory_iterator(fs::path(shared) / "jpeg-files")) {
    if (!std::set<fs::path>{".jpg", ".jpeg", ".mpo"}.contains(path.extension())) continue;
    SCOPED_TRACE(path);
    Bytes file = read_file(path);
    if (Bytes mended = jpeg::Mender().mend(file).file; !mended.empty()) file = std::move(mended);
    try {
      const Decoded result = decode(workspace, file);
      const jpeg::Header header = jpeg::read_header(file);
      if (!header.has_deep_planes) {
        EXPECT_EQ(difference(result.picture.view(), reference_decode(file).view()), "");
      }
      EXPECT_EQ(result.report.cpu_fallback, !header.has_deep_planes && is_arithmetic(file));
      if (path.string().find("truncated") == std::string::npos) {
        EXPECT_EQ(result.report.damage, "");
      }
      ++decoded;
    } catch (const UnusableFile& error) {
      EXPECT_TRUE(names_a_cause(error.what())) << error.what();
      ++refused;
    }
  }
  EXPECT_EQ(decoded, 313);
  EXPECT_EQ(refused, 60);
}

}  // namespace
}  // namespace cudaimage::test
