// Wall time from a picture on the device to a whole file in host memory.
#include <algorithm>
#include <deque>

#include "benchmarks/bench.hpp"
#include "benchmarks/nvjpeg_encoder.hpp"
#include "kernels/core/error.hpp"
#include "tests/support/expected_jpeg.hpp"
#include "tests/support/reference_jpeg.hpp"

namespace cudaimage::bench {
namespace {

using test::Picture;

constexpr int kThroughputThreads = 8;

std::span<const uint8_t> encode(const ImageView& image, const EncodeOptions& settings, Workspace& workspace) {
  jpeg::start_encode(image, settings, {}, workspace);
  workspace.stream().synchronize();
  return jpeg::finish_encode(workspace);
}

test::Bytes expected_file(const Picture& picture, const EncodeOptions& settings) {
  if (settings.tune == Tune::Libjpeg) return test::expected_jpeg(picture.view(), settings);
  Workspace cpu(Backend::Cpu);
  const std::span<const uint8_t> file = encode(picture.view(), settings, cpu);
  return {file.begin(), file.end()};
}

// Files go down the bus, whose two directions differ in speed.
double download_us(size_t bytes) {
  static const double us_per_byte = [] {
    constexpr size_t kBytes = size_t{16} << 20;
    Stream stream(Backend::Cuda);
    const Buffer device(Memory::Device, kBytes);
    const Buffer pinned(Memory::Pinned, kBytes);
    return device_us(stream, [&](int) { stream.copy(pinned.data(), device.data(), kBytes); }) / kBytes;
  }();
  return us_per_byte * bytes;
}

struct Case {
  std::string name;
  std::function<Picture()> picture;
  EncodeOptions settings{};
  std::optional<double> bar{};
  bool to_pageable = false;                 // both encoders copy the file out of their pinned memory
  std::function<Picture()> peer_picture{};  // where nvJPEG does not take the format
};

void time_one_frame(Bench& bench, const Case& job) {
  Row row{.name = "Encode one frame, " + job.name, .bar = job.bar};
  if (!bench.wants(row.name)) return;
  Workspace workspace(Backend::Cuda);
  const Picture picture = job.picture();
  const test::BackendPicture input(picture, workspace.stream());
  const ImageView image = input.view();
  std::span<const uint8_t> file;
  test::Bytes pageable;
  const auto time = [&](const EncodeCall& call) {
    return wall_us([&] {
      file = call();
      if (job.to_pageable) pageable.assign(file.begin(), file.end());
    });
  };
  row.ours = time([&] { return encode(image, job.settings, workspace); });
  require_correct(row, test::file_difference(file, expected_file(picture, job.settings)));
  row.floor = bench.ceilings().launch_and_wait_us + download_us(file.size());

  std::optional<test::BackendPicture> peer_input;
  if (job.peer_picture) peer_input.emplace(job.peer_picture(), workspace.stream());
  workspace.stream().synchronize();
  if (const EncodeCall peer = nvjpeg_encoder(peer_input ? peer_input->view() : image, job.settings)) {
    row.peer_name = peer_input ? "nvJPEG, from planes" : "nvJPEG";
    if (job.settings.restart_interval > 0) row.peer_name += ", without markers";
    row.peer = time(peer);
  }
  bench.report(row);
}

void time_throughput(Bench& bench, const Case& job) {
  Row row{.name = "Encode throughput, " + job.name, .unit = Unit::PerSecond, .bar = job.bar};
  if (!bench.wants(row.name)) return;
  const Picture picture = job.picture();
  std::deque<Workspace> workspaces;
  std::deque<test::BackendPicture> inputs;
  std::vector<EncodeCall> peers;
  for (int thread = 0; thread < kThroughputThreads; ++thread) {
    inputs.emplace_back(picture, workspaces.emplace_back(Backend::Cuda).stream());
    peers.push_back(nvjpeg_encoder(inputs.back().view(), job.settings));
  }
  std::vector<std::span<const uint8_t>> files(kThroughputThreads);
  std::vector<test::Bytes> pageable(kThroughputThreads);
  const auto deliver = [&](int thread, std::span<const uint8_t> file) {
    files[thread] = file;
    if (job.to_pageable) pageable[thread].assign(file.begin(), file.end());
  };
  row.ours = per_second(kThroughputThreads, [&](int thread) {
    deliver(thread, encode(inputs[thread].view(), job.settings, workspaces[thread]));
  });
  const test::Bytes expected = expected_file(picture, job.settings);
  for (const auto& file : files) require_correct(row, test::file_difference(file, expected));
  row.floor = 1e6 / download_us(expected.size());
  if (peers[0]) {
    row.peer_name = "nvJPEG";
    row.peer = per_second(kThroughputThreads, [&](int thread) { deliver(thread, peers[thread]()); });
  }
  bench.report(row);
}

void photograph_rows(Bench& bench) {
  struct Size {
    const char* name;
    FrameSize size;
    double frame_bar, throughput_bar;
  };
  for (const std::string& name : bench.photo_names()) {
    for (const Size& size :
         {Size{"1080p", FrameSize::P1080, 105, 22000}, {"4K", FrameSize::P2160, 175, 10000}}) {
      const bool has_bars = name == bench.photo_names()[0];
      const auto bar = [&](double value) { return has_bars ? std::optional(value) : std::nullopt; };
      const std::string label = has_bars ? size.name : size.name + (", " + name);
      const auto photo = [&] { return bench.photo(name, size.size, Format::I420); };
      time_one_frame(bench, {.name = label, .picture = photo, .bar = bar(size.frame_bar)});
      time_throughput(bench, {.name = label, .picture = photo, .bar = bar(size.throughput_bar)});
      if (!has_bars) continue;
      const Case pageable{.name = label + ", to pageable", .picture = photo, .to_pageable = true};
      time_one_frame(bench, pageable);
      time_throughput(bench, pageable);
    }
  }
}

void no_cliff_rows(Bench& bench) {
  constexpr Colorimetry kStudio{ColorMatrix::Bt709, false};
  const auto photo = [&](Format format, Colorimetry colorimetry = {}, int width = 1920) {
    return [=, &bench] {
      return test::repeated(bench.photo(FrameSize::P1080, format).view(), width, 1080, colorimetry);
    };
  };
  const auto flat = [] {
    Picture picture(Format::I420, 1920, 1080);
    std::ranges::fill(picture.bytes(), 128);
    return picture;
  };
  const Case cases[] = {
      {"1080p, Y42B", photo(Format::Y42B)},
      {.name = "1080p, YUY2", .picture = photo(Format::YUY2), .peer_picture = photo(Format::Y42B)},
      {.name = "1080p, YUY2 limited range",
       .picture = photo(Format::YUY2, kStudio),
       .peer_picture = photo(Format::Y42B)},
      {"1080p, Y444", photo(Format::Y444)},
      {"1080p, NV12", photo(Format::NV12)},
      {"1080p, RGB", photo(Format::RGB)},
      {"1080p, GRAY8", photo(Format::GRAY8)},
      {"1080p, limited range", photo(Format::I420, kStudio)},
      {"1080p, restart markers", photo(Format::I420), {.restart_interval = 8}},
      {"1080p, optimised tables", photo(Format::I420), {.optimize_huffman = true}},
      {"1080p, quality 50", photo(Format::I420), {.quality = 50}},
      {"1080p, quality 98", photo(Format::I420), {.quality = 98}},
      {"1080p, flat", flat},
      {"1917x1080", photo(Format::I420, {}, 1917)},
      {"720p", [&] { return bench.photo(FrameSize::P720, Format::I420); }},
      {"4K, RGB", [&] { return bench.photo(FrameSize::P2160, Format::RGB); }},
  };
  for (const Case& job : cases) time_one_frame(bench, job);

  constexpr EncodeOptions kSmallest{.progressive = true, .tune = Tune::Perceptual};
  const Case small_files[] = {
      {"1080p, progressive", photo(Format::I420), {.progressive = true}},
      {"1080p, perceptual", photo(Format::I420), {.tune = Tune::Perceptual}},
      {"1080p, perceptual and progressive", photo(Format::I420), kSmallest},
      {"1080p, perceptual at quality 98", photo(Format::I420), {.quality = 98, .tune = Tune::Perceptual}},
      {"1080p, flat and progressive", flat, {.progressive = true}},
      {"4K, perceptual and progressive", [&] { return bench.photo(FrameSize::P2160, Format::RGB); },
       kSmallest},
  };
  for (const Case& job : small_files) {
    time_one_frame(bench, job);
    time_throughput(bench, job);
  }
}

// From RGB, which needs the most scratch memory.
void measure_memory(Bench& bench, const std::string& name, int width, int height) {
  Row row{.name = "Encode device memory, " + name + ", RGB", .unit = Unit::Megabytes};
  if (!bench.wants(row.name)) return;
  Workspace workspace(Backend::Cuda);
  const ImageLayout layout = ImageLayout::aligned(Format::RGB, width, height);
  const Buffer pixels(Memory::Device, layout.size);
  workspace.stream().fill(pixels.data(), 0, layout.size);
  const double before = free_device_megabytes();
  encode(layout.view(pixels.data()), {}, workspace);
  const double between = free_device_megabytes();
  row.ours = before - between;
  if (const EncodeCall peer = nvjpeg_encoder(layout.view(pixels.data()), {})) {
    peer();
    row.peer_name = "nvJPEG";
    row.peer = between - free_device_megabytes();
  }
  bench.report(row);
}

void large_picture_rows(Bench& bench, const std::string& name, int width, int height) {
  time_one_frame(bench, {name, [&] {
                           return test::repeated(bench.photo(FrameSize::P2160, Format::I420).view(), width,
                                                 height);
                         }});
  measure_memory(bench, name, width, height);
}

// RGB in pageable memory to a file in pageable memory, every copy counted.
class HostEncoder {
 public:
  explicit HostEncoder(const Picture& picture)
      : picture_(picture), pixels_(Memory::Device, picture.layout().size) {}

  void run() {
    copies_.upload(pixels_.data(), picture_.bytes().data(), picture_.layout().size);
    const std::span<const uint8_t> file = encode(picture_.layout().view(pixels_.data()), {}, workspace_);
    file_.assign(file.begin(), file.end());
  }
  const test::Bytes& file() const { return file_; }

 private:
  const Picture& picture_;
  Workspace workspace_{Backend::Cuda};
  StagedCopies copies_{workspace_.stream()};
  Buffer pixels_;
  test::Bytes file_;
};

void host_to_host_row(Bench& bench, int threads) {
  const std::string count = threads == 1 ? "1 thread" : std::to_string(threads) + " threads";
  Row row{.name = "Encode 1280x768 RGB, host to host, " + count, .unit = Unit::PerSecond};
  if (!bench.wants(row.name)) return;
  const Picture picture = test::repeated(bench.photo(FrameSize::P1080, Format::RGB).view(), 1280, 768);
  std::deque<HostEncoder> encoders;
  for (int thread = 0; thread < threads; ++thread) encoders.emplace_back(picture);
  row.ours = per_second(threads, [&](int thread) { encoders[thread].run(); });
  require_correct(row, test::file_difference(encoders.back().file(), test::reference_encode(picture.view())));
  row.floor = 1e6 * bench.ceilings().bus_bytes_per_us / picture.layout().size;
  row.peer_name = "libjpeg-turbo, " + count;
  row.peer = per_second(threads, [&](int) { test::reference_encode(picture.view()); });
  bench.report(row);
}

const Section kEncode(20, [](Bench& bench) {
  photograph_rows(bench);
  no_cliff_rows(bench);
  large_picture_rows(bench, "10 megapixels", 3872, 2592);
  large_picture_rows(bench, "100 megapixels", 12240, 8170);
  host_to_host_row(bench, 1);
  host_to_host_row(bench, 4);
});

}  // namespace
}  // namespace cudaimage::bench
