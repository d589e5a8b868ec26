// Wall time from a file in host memory to a picture on the device, with the header and every copy.
#include <algorithm>
#include <deque>
#include <ranges>

#include "benchmarks/bench.hpp"
#include "benchmarks/decode/nvjpeg_decoder.hpp"
#include "kernels/core/error.hpp"
#include "kernels/jpeg/decode/decode.hpp"
#include "kernels/jpeg/libjpeg.hpp"
#include "tests/support/deep_jpeg.hpp"
#include "tests/support/hard_jpeg.hpp"
#include "tests/support/reference_jpeg.hpp"
#include "tests/support/reference_scale.hpp"

namespace cudaimage::bench {
namespace {

using test::Bytes;
using test::Picture;

constexpr int kThroughputThreads = 8, kFramesAThread = 2;

struct Case {
  std::string name;
  std::function<Bytes()> file;
  Format format = Format::I420;
  Memory memory = Memory::Pinned;
  std::optional<double> bar{};
  std::function<Picture()> samples{};  // of a file that libjpeg-turbo 2 refuses
  int tolerance = 0;
  bool has_peer = !samples;

  Picture expected(const Bytes& bytes) const {
    return samples ? samples() : test::reference_decode(bytes, format);
  }
};

// One frame in flight, with its own copy of the file.
class Decoder {
 public:
  Decoder(const Bytes& file, Format format, Memory memory, int in_flight = 1)
      : aim_(in_flight >= 4 ? jpeg::Aim::Throughput : jpeg::Aim::Latency),
        source_(memory, file.size()),
        file_(source_.data(), file.size()) {
    std::ranges::copy(file, source_.data());
    const jpeg::Header header = jpeg::read_header(file);
    layout_ = ImageLayout::aligned(format, header.width, header.height);
    pixels_ = Buffer(Memory::Device, layout_.size);
  }

  // As the scheduler does, it aims at throughput where many are in flight.
  void start() {
    header_ = jpeg::read_header(file_);
    jpeg::start_decode(
        {&header_, file_, layout_.view(pixels_.data()), {.file_memory = source_.memory(), .aim = aim_}},
        workspace_);
  }

  void finish() {
    std::optional<jpeg::DecodeReport> report;
    do workspace_.stream().synchronize();
    while (!(report = jpeg::finish_decode(workspace_)));
    damage_ = report->damage;
  }

  void decode(uint8_t* copy_to = nullptr) {
    start();
    finish();
    if (copy_to) copies_.download(copy_to, pixels_.data(), layout_.size);
  }

  // Of the last frame.
  std::string difference_from(const Picture& expected, int tolerance) {
    Picture result(layout_);
    copies_.download(result.bytes().data(), pixels_.data(), layout_.size);
    return damage_ + test::difference(result.view(), expected.view(), tolerance);
  }

  std::span<const uint8_t> file() const { return file_; }
  const ImageLayout& layout() const { return layout_; }

 private:
  Workspace workspace_{Backend::Cuda};
  StagedCopies copies_{workspace_.stream()};
  jpeg::Aim aim_;
  jpeg::Header header_;
  Buffer source_;
  std::span<const uint8_t> file_;
  ImageLayout layout_;
  Buffer pixels_{Memory::Device};
  std::string damage_;
};

// Returns our time, if the row is wanted.
std::optional<double> time_one_frame(Bench& bench, NvjpegDecoder& nvjpeg, const Case& job,
                                     bool with_memory_row = false) {
  Row row{.name = "Decode one frame, " + job.name, .bar = job.bar};
  if (!bench.wants(row.name)) return {};
  const Bytes file = job.file();
  Decoder decoder(file, job.format, job.memory);
  const double free_before = free_device_megabytes();
  row.ours = wall_us([&] { decoder.decode(); });
  const double megabytes = free_before - free_device_megabytes();
  require_correct(row, decoder.difference_from(job.expected(file), job.tolerance));
  const Ceilings& ceilings = bench.ceilings();
  row.floor = ceilings.launch_and_wait_us +
              std::max(file.size() / ceilings.bus_bytes_per_us, ceilings.memory_us(decoder.layout().size));
  if (const auto peer = job.has_peer ? nvjpeg.time_frame(decoder.file(), decoder.layout()) : std::nullopt) {
    row.peer_name = peer->name;
    row.peer = peer->microseconds;
  }
  bench.report(row);
  if (with_memory_row) bench.report({"Decode device memory, " + job.name, Unit::Megabytes, megabytes});
  return row.ours;
}

void time_throughput(Bench& bench, NvjpegDecoder& nvjpeg, const Case& job) {
  Row row{.name = "Decode throughput, " + job.name, .unit = Unit::PerSecond, .bar = job.bar};
  if (!bench.wants(row.name)) return;
  const Bytes file = job.file();
  std::deque<Decoder> decoders;
  for (int frame = 0; frame < kThroughputThreads * kFramesAThread; ++frame)
    decoders.emplace_back(file, job.format, job.memory, kThroughputThreads);
  const auto decode_frames = [&](int thread) {
    const auto own =
        std::views::counted(decoders.begin() + ptrdiff_t{thread} * kFramesAThread, kFramesAThread);
    for (Decoder& decoder : own) decoder.start();
    for (Decoder& decoder : own) decoder.finish();
  };
  row.ours = kFramesAThread * per_second(kThroughputThreads, decode_frames);
  const Picture expected = job.expected(file);
  for (Decoder& decoder : decoders) require_correct(row, decoder.difference_from(expected, job.tolerance));
  row.floor = 1e6 * bench.ceilings().bus_bytes_per_us / file.size();
  if (const auto peer =
          job.has_peer ? nvjpeg.time_batches(decoders[0].file(), decoders[0].layout()) : std::nullopt) {
    row.peer_name = peer->name;
    row.peer = 1e6 / peer->microseconds;
  }
  bench.report(row);
}

// Returns the time of the first photograph at 1080p.
std::optional<double> photograph_rows(Bench& bench, NvjpegDecoder& nvjpeg) {
  struct Size {
    std::string name;
    FrameSize size;
    double frame_bar, throughput_bar, pageable_throughput_bar;
  };
  std::optional<double> photograph_us;
  for (const std::string& name : bench.photo_names()) {
    for (const Size& size :
         {Size{"1080p", FrameSize::P1080, 400, 50000, 10000}, {"4K", FrameSize::P2160, 600, 5000, 5000}}) {
      const auto file = [&] { return bench.photo_jpeg(name, size.size); };
      if (name != bench.photo_names()[0]) {
        time_one_frame(bench, nvjpeg, {size.name + ", " + name, file});
        time_throughput(bench, nvjpeg, {size.name + ", " + name, file});
        continue;
      }
      const auto time =
          time_one_frame(bench, nvjpeg, {.name = size.name, .file = file, .bar = size.frame_bar}, true);
      if (size.size == FrameSize::P1080) photograph_us = time;
      time_throughput(bench, nvjpeg, {.name = size.name, .file = file, .bar = size.throughput_bar});
      const std::string pageable = size.name + ", from pageable";
      time_one_frame(bench, nvjpeg, {pageable, file, Format::I420, Memory::Pageable, size.frame_bar});
      time_throughput(bench, nvjpeg,
                      {pageable, file, Format::I420, Memory::Pageable, size.pageable_throughput_bar});
    }
  }
  return photograph_us;
}

Bytes photo_file(const Bench& bench, int width, int height,
                 const test::ReferenceJpegSettings& settings = {}) {
  const FrameSize size = width > 1920 ? FrameSize::P2160 : FrameSize::P1080;
  const Picture photo = test::reference_decode(bench.photo_jpeg(bench.photo_names()[0], size));
  return test::reference_encode(test::repeated(photo.view(), width, height).view(), settings);
}

void no_cliff_rows(Bench& bench, NvjpegDecoder& nvjpeg) {
  const auto photo = [&](const test::ReferenceJpegSettings& settings, int width = 1920) {
    return [=, &bench] { return photo_file(bench, width, 1080, settings); };
  };
  const auto stock = [&](FrameSize size) {
    return [size, &bench] { return bench.photo_jpeg(bench.photo_names()[0], size); };
  };
  const Case cases[] = {
      {"1080p, 4:2:2", photo({.sampling = {{{2, 1}, {1, 1}, {1, 1}}}}), Format::Y42B},
      {"1080p, 4:4:4", photo({.sampling = {{{1, 1}, {1, 1}, {1, 1}}}}), Format::Y444},
      {"1080p, a restart marker each row", photo({.restart_interval = 120})},
      {"1080p, a restart marker each 8 MCUs", photo({.restart_interval = 8})},
      {.name = "1080p, a restart marker each MCU", .file = photo({.restart_interval = 1}), .bar = 150},
      {"1080p, optimised tables", photo({.optimize = true})},
      {"1080p, quality 50", photo({.quality = 50})},
      {"1080p, quality 98", photo({.quality = 98})},
      {"1917x1080", photo({}, 1917)},
      {"720p", stock(FrameSize::P720)},
      {"1080p, to RGB", stock(FrameSize::P1080), Format::RGB},
      {"4K, to RGB", stock(FrameSize::P2160), Format::RGB},
  };
  for (const Case& job : cases) time_one_frame(bench, nvjpeg, job);
}

// Scans that hardly resynchronise. Flat and periodic ones may take three times as long as a photograph.
void hard_stream_rows(Bench& bench, NvjpegDecoder& nvjpeg, std::optional<double> photograph_us) {
  const auto noise = [](int tile_width, int tile_height, const test::ReferenceJpegSettings& settings) {
    return [=] {
      test::Random random(1);
      const Picture tile(Format::RGB, tile_width, tile_height);
      test::fill_noise(tile.view(), random);
      return test::reference_encode(test::repeated(tile.view(), 1920, 1080).view(), settings);
    };
  };
  const auto flat = [&](const test::ReferenceJpegSettings& settings) { return noise(1, 1, settings); };
  const auto shared_tables = [&] {
    return photo_file(bench, 1920, 1080, {.adjust = test::share_huffman_tables});
  };
  const std::optional<double> bar = photograph_us ? std::optional(3 * *photograph_us) : std::nullopt;
  const Case cases[] = {
      {.name = "1080p, flat", .file = flat({}), .bar = bar},
      {.name = "1080p, flat with one-bit codes", .file = flat({.optimize = true}), .bar = bar},
      {.name = "1080p, periodic stripes", .file = noise(8, 1, {}), .bar = bar},
      {.name = "1080p, periodic noise", .file = noise(16, 16, {}), .bar = bar},
      {.name = "1080p, shared tables", .file = shared_tables, .bar = bar},
      {.name = "1080p, noise at quality 100", .file = noise(1920, 1080, {.quality = 100}), .bar = 400},
  };
  for (const Case& job : cases) time_one_frame(bench, nvjpeg, job);
}

void progressive_rows(Bench& bench, NvjpegDecoder& nvjpeg) {
  for (const std::string& name : bench.photo_names()) {
    const auto file = [&] {
      return test::reference_encode(test::reference_decode(bench.photo_jpeg(name, FrameSize::P1080)).view(),
                                    {.progressive = true});
    };
    time_one_frame(bench, nvjpeg,
                   {.name = "1080p, progressive, " + name, .file = file, .bar = 10000, .has_peer = false});
  }
}

void deep_rows(Bench& bench, NvjpegDecoder& nvjpeg) {
  constexpr int kSide = 2048;
  const auto grey = [&](Format format) {
    return test::repeated(bench.photo(FrameSize::P2160, format).view(), kSide, kSide);
  };
  const auto samples = [&] { return grey(Format::GRAY16_LE); };
  for (int predictor = 1; predictor <= 7; ++predictor) {
    Case job{.name = "lossless 2048x2048, 16 bits, predictor " + std::to_string(predictor),
             .file = [&] { return test::lossless_jpeg(samples().view(), {.predictor = predictor}); },
             .format = Format::GRAY16_LE,
             .bar = predictor == 1 ? 800 : 5000,
             .samples = samples};
    time_one_frame(bench, nvjpeg, job);
    job.bar = 3000;
    if (predictor == 1) time_throughput(bench, nvjpeg, job);
  }
  // Its quantisers are all 16.
  const auto twin = [&] { return test::reference_encode(grey(Format::GRAY8).view(), {.quality = 100}); };
  const auto widened = [&] {
    return test::reference_convert(test::reference_decode(twin(), Format::GRAY8).view(), Format::GRAY16_LE,
                                   {});
  };
  time_one_frame(bench, nvjpeg,
                 {.name = "12-bit 2048x2048 grey",
                  .file = [&] { return test::with_twelve_bits(twin()); },
                  .format = Format::GRAY16_LE,
                  .bar = 600,
                  .samples = widened,
                  .tolerance = 512});
}

void hardest_file_rows(Bench& bench, NvjpegDecoder& nvjpeg) {
  if (!bench.wants("Decode one frame, hardest 1080p, ")) return;
  for (const test::HardFile& file : test::hard_files(1920, 1080)) {
    if (file.is_lossless) continue;
    time_one_frame(
        bench, nvjpeg,
        {.name = "hardest 1080p, " + file.name, .file = [&] { return file.bytes; }, .has_peer = false});
  }
}

void decode_with_libjpeg(const Bytes& file, const ImageView& output) {
  jpeg::Decompressor codec;
  codec.call(jpeg_mem_src, file.data(), file.size());
  codec.call(jpeg_read_header, TRUE);
  codec.call(jpeg_start_decompress);
  for (int y = 0; y < output.height; ++y) {
    JSAMPROW row = output.component(0).at(0, y);
    codec.call(jpeg_read_scanlines, &row, 1);
  }
}

// A file in pageable memory to RGB in pageable memory.
void host_to_host_row(Bench& bench, int threads) {
  const std::string count = threads == 1 ? "1 thread" : std::to_string(threads) + " threads";
  Row row{.name = "Decode 1280x768 to RGB, host to host, " + count, .unit = Unit::PerSecond};
  if (!bench.wants(row.name)) return;
  const Bytes file = photo_file(bench, 1280, 768);
  std::deque<Decoder> decoders;
  for (int thread = 0; thread < threads; ++thread)
    decoders.emplace_back(file, Format::RGB, Memory::Pageable, threads);
  std::vector<Picture> results(threads, Picture(decoders[0].layout()));
  row.ours =
      per_second(threads, [&](int thread) { decoders[thread].decode(results[thread].bytes().data()); });
  require_correct(row, test::difference(results.back().view(), test::reference_decode(file).view()));
  row.floor = 1e6 * bench.ceilings().bus_bytes_per_us / decoders[0].layout().size;
  row.peer_name = "libjpeg-turbo, " + count;
  row.peer = per_second(threads, [&](int thread) { decode_with_libjpeg(file, results[thread].view()); });
  bench.report(row);
}

const Section kDecode(10, [](Bench& bench) {
  NvjpegDecoder nvjpeg;
  const std::optional<double> photograph_us = photograph_rows(bench, nvjpeg);
  no_cliff_rows(bench, nvjpeg);
  hard_stream_rows(bench, nvjpeg, photograph_us);
  progressive_rows(bench, nvjpeg);
  deep_rows(bench, nvjpeg);
  hardest_file_rows(bench, nvjpeg);
  time_one_frame(bench, nvjpeg, {"10 megapixels", [&] { return photo_file(bench, 3872, 2592); }}, true);
  time_one_frame(bench, nvjpeg, {"100 megapixels", [&] { return photo_file(bench, 12240, 8170); }}, true);
  host_to_host_row(bench, 1);
  host_to_host_row(bench, 4);
});

}  // namespace
}  // namespace cudaimage::bench
