// The library's CPU backend beside libjpeg-turbo, in CPU time. benchmarks/cpu_backend.py has the other peers.
#include <ctime>

#include "benchmarks/bench.hpp"
#include "cudaimage/cudaimage.hpp"
#include "tests/support/reference_jpeg.hpp"

namespace cudaimage::bench {
namespace {

// The median, over all threads.
double cpu_us(const std::function<void()>& work) {
  work();
  std::vector<double> times(9);
  for (double& time : times) {
    const std::clock_t start = std::clock();
    work();
    time = 1e6 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  }
  return median_of(times);
}

void cpu_rows(Bench& bench) {
  const Device device = Device::cpu().with_threads(0);
  for (const std::string set : {"small", "clip", "large", "progressive"}) {
    const auto row = [&](const char* work) {
      return Row{.name = std::string("CPU library: ") + work + ", " + set, .peer_name = "libjpeg-turbo"};
    };
    Row decoding = row("decode to RGB"), encoding = row("encode RGB");
    if (!bench.wants_with_sets(decoding.name) && !bench.wants_with_sets(encoding.name)) continue;
    const test::Bytes bytes = bench.photo_set(set).at(0);
    const File file(std::as_bytes(std::span(bytes)));
    const test::Picture picture = test::reference_decode(bytes);
    const Image image = device.decode(file, {.format = Format::RGB});
    if (bench.wants(decoding.name)) {
      const Pixels pixels = image.pixels();
      require_correct(decoding, test::difference({pixels.format, pixels.width, pixels.height, pixels.planes},
                                                 picture.view()));
      decoding.ours = cpu_us([&] { device.decode(file, {.format = Format::RGB}).wait(); });
      decoding.peer = cpu_us([&] { test::reference_decode(bytes); });
      bench.report(decoding);
    }
    if (bench.wants(encoding.name)) {
      const bool progressive = set == "progressive";
      encoding.ours = cpu_us([&] { encode(image, {.progressive = progressive}).quality(); });
      encoding.peer = cpu_us([&] { test::reference_encode(picture.view(), {.progressive = progressive}); });
      bench.report(encoding);
    }
  }
}

const Section kCpuSection(81, cpu_rows, Section::Runs::OnEitherBackend);

}  // namespace
}  // namespace cudaimage::bench
