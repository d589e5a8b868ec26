#include <map>

#include "benchmarks/bench.hpp"
#include "benchmarks/npp.hpp"
#include "tests/support/reference_scale.hpp"

namespace cudaimage::bench {
namespace {

using enum ScaleMethod;

struct Size {
  int width, height;
};

struct Case {
  ScaleMethod method;
  Format format;
  Size from, to;
  std::optional<double> bar{};
  std::optional<Format> converted{};
};

constexpr Size k4k{3840, 2160};
constexpr Size k1080p{1920, 1080};
constexpr Size k480p{854, 480};

constexpr Case kCases[] = {
    {Area, Format::GRAY8, k4k, k1080p, 8},
    {Area, Format::RGB, k4k, k1080p, 16},
    {Area, Format::GRAY8, k4k, k480p, 12},
    {Area, Format::RGB, k4k, k480p, 20},
    {Lanczos, Format::GRAY8, k4k, k1080p, 30},
    {Lanczos, Format::RGB, k4k, k1080p, 24},
    {Area, Format::I420, k1080p, {960, 540}},
    {Area, Format::I420, k4k, k1080p},
    {Area, Format::NV12, k4k, k1080p},
    {Area, Format::YUY2, k4k, k1080p},
    {Area, Format::RGBA, k4k, k1080p},
    {Area, Format::RGBP, k4k, k1080p},
    {Area, Format::GRAY16_LE, k4k, k1080p},
    {Area, Format::NV12, k4k, k1080p, {}, Format::RGB},
    {Area, Format::RGB, k4k, k1080p, {}, Format::NV12},
    {Area, Format::GRAY8, {3839, 2159}, k1080p},
    {Area, Format::I420, k4k, k480p},
    {Area, Format::RGB, k4k, {160, 90}},
    {Area, Format::GRAY8, k4k, {1, 1}},
    {Nearest, Format::GRAY8, k4k, k1080p},
    {Bilinear, Format::GRAY8, k4k, k1080p},
    {Bicubic, Format::GRAY8, k4k, k1080p},
    {Lanczos, Format::GRAY8, {3839, 2159}, k1080p},
    {Lanczos, Format::NV12, k4k, k480p},
    {Lanczos, Format::GRAY16_LE, k4k, k1080p},
    {Lanczos, Format::GRAY8, k4k, {160, 90}},
};

std::string name_of(const Case& job) {
  constexpr const char* kMethodNames[] = {"area", "bilinear", "bicubic", "lanczos", "nearest"};
  const auto size = [](Size of) { return std::to_string(of.width) + "x" + std::to_string(of.height); };
  return std::string("downscale ") + kMethodNames[static_cast<int>(job.method)] + " " +
         format_info(job.format).name + " " + size(job.from) + " to " +
         (job.converted ? std::string(format_info(*job.converted).name) + " " : "") + size(job.to);
}

// The top left corner of the 4K photograph.
test::Picture input_of(Bench& bench, Format format, Size size) {
  return test::repeated(bench.photo(FrameSize::P2160, format).view(), size.width, size.height);
}

std::string fault_in(const ImageView& result, const ImageView& input, ScaleMethod method) {
  const bool converts = result.format != input.format;
  const Format unconverted = converts && input.info().model == ColorModel::Yuv ? Format::Y444 : input.format;
  const test::Picture scaled = test::reference_scale(input, unconverted, result.width, result.height, method);
  if (!converts) return test::scale_difference(result, scaled.view(), method);
  return test::difference(result, test::reference_convert(scaled.view(), result.format, {}).view(), 1);
}

#if CUDAIMAGE_HAVE_NPP
// NPP has no call for subsampled formats. Its bilinear and bicubic modes do not antialias, so they are no
// peers.
void time_npp(Row& row, const Case& job, const test::Picture& input, Stream& stream) {
  const std::map<ScaleMethod, int> modes = {
      {Area, NPPI_INTER_SUPER}, {Lanczos, NPPI_INTER_LANCZOS}, {Nearest, NPPI_INTER_NN}};
  if (job.converted || !modes.contains(job.method)) return;
  const test::BackendPicture source(input, stream);
  const test::BackendPicture target(test::Picture(job.format, job.to.width, job.to.height), stream);
  const Plane from = source.view().planes[0];
  const Plane to = target.view().planes[0];
  const NppStreamContext context = npp_context(stream);
  const int mode = modes.at(job.method);
  const auto time = [&]<class Sample>(auto resize, Sample) {
    row.peer_name = "NPP";
    row.peer = device_us(stream, [&](int) {
      check_npp(resize(reinterpret_cast<Sample*>(from.data), from.stride, {job.from.width, job.from.height},
                       {0, 0, job.from.width, job.from.height}, reinterpret_cast<Sample*>(to.data), to.stride,
                       {job.to.width, job.to.height}, {0, 0, job.to.width, job.to.height}, mode, context),
                "nppiResize");
    });
  };
  if (job.format == Format::GRAY8) time(nppiResize_8u_C1R_Ctx, Npp8u{});
  if (job.format == Format::RGB) time(nppiResize_8u_C3R_Ctx, Npp8u{});
  if (job.format == Format::RGBA) time(nppiResize_8u_C4R_Ctx, Npp8u{});
  if (job.format == Format::GRAY16_LE) time(nppiResize_16u_C1R_Ctx, Npp16u{});
}
#else
void time_npp(Row&, const Case&, const test::Picture&, Stream&) {}
#endif

void time_on_device(Bench& bench, const Case& job) {
  Row row{.name = name_of(job), .bar = job.bar};
  if (!bench.wants(row.name)) return;
  Workspace workspace(Backend::Cuda);
  Downscaler downscaler;
  const test::Picture input = input_of(bench, job.format, job.from);
  const auto output = ImageLayout::aligned(job.converted.value_or(job.format), job.to.width, job.to.height);
  const test::Picture result = time_filter(
      row, workspace.stream(), input, output,
      [&](const ImageView& from, const ImageView& to) { downscaler.run(from, to, {job.method}, workspace); });
  require_correct(row, fault_in(result.view(), input.view(), job.method));
  const double rows_read = job.method == Nearest ? static_cast<double>(job.to.height) / job.from.height : 1;
  row.floor = bench.ceilings().memory_us(rows_read * input.layout().size + output.size);
  time_npp(row, job, input, workspace.stream());
  bench.report(row);
}

// Wall time from host memory to host memory, with both copies.
void time_round_trip(Bench& bench, Memory memory) {
  Row row{std::string("downscale area RGB 1280x1024 to 640x512, host to host, ") +
          (memory == Memory::Pinned ? "pinned" : "pageable")};
  if (!bench.wants(row.name)) return;
  const test::Picture input = input_of(bench, Format::RGB, {1280, 1024});
  const ImageLayout& large = input.layout();
  const ImageLayout small = ImageLayout::aligned(Format::RGB, 640, 512);
  const Buffer host_input(memory, large.size);
  const Buffer host_output(memory, small.size);
  const Buffer device_input(Memory::Device, large.size);
  const Buffer device_output(Memory::Device, small.size);
  copy_on_host(large.view(host_input.data()), input.view());

  Workspace gpu(Backend::Cuda);
  Downscaler gpu_scaler, cpu_scaler;
  row.ours = wall_us([&] {
    gpu.stream().copy(device_input.data(), host_input.data(), large.size);
    gpu_scaler.run(large.view(device_input.data()), small.view(device_output.data()), {}, gpu);
    gpu.stream().copy(host_output.data(), device_output.data(), small.size);
    gpu.stream().synchronize();
  });
  require_correct(row, fault_in(small.view(host_output.data()), input.view(), Area));

  Workspace cpu(Backend::Cpu);
  const test::Picture on_cpu(small);
  row.peer_name = "our CPU backend";
  row.peer = wall_us([&] { cpu_scaler.run(input.view(), on_cpu.view(), {}, cpu); });
  require_correct(row, fault_in(on_cpu.view(), input.view(), Area));
  row.floor = static_cast<double>(large.size + small.size) / bench.ceilings().bus_bytes_per_us;
  bench.report(row);
}

const Section kSection(50, [](Bench& bench) {
  for (const Case& job : kCases) time_on_device(bench, job);
  time_round_trip(bench, Memory::Pinned);
  time_round_trip(bench, Memory::Pageable);
});

}  // namespace
}  // namespace cudaimage::bench
