// The bilateral filter beside NPP's, and the joint bilateral filter, which has no peer.

#include "benchmarks/bench.hpp"
#include "benchmarks/npp.hpp"
#include "tests/support/reference_bilateral.hpp"

namespace cudaimage::bench {
namespace {

enum class Content { Photo, Noise, OddWidth };

struct Case {
  int radius;
  Format format;
  std::optional<double> bar{};
  FrameSize size = FrameSize::P2160;
  Content content = Content::Photo;
};

const Case kCases[] = {
    {2, Format::GRAY8, 50},
    {2, Format::RGB, 100},
    {4, Format::GRAY8, 150},
    {4, Format::RGB, 300},
    {7, Format::GRAY8, 420},
    {7, Format::RGB, 850},
    {4, Format::I420, {}, FrameSize::P720},
    {4, Format::I420, 28, FrameSize::P1080},
    {4, Format::NV12, {}, FrameSize::P1080},
    {4, Format::YUY2, {}, FrameSize::P1080},
    {4, Format::GRAY16_LE},
    {4, Format::RGBA},
    {4, Format::RGBP},
    {4, Format::GRAY8, {}, FrameSize::P2160, Content::Noise},
    {4, Format::GRAY8, {}, FrameSize::P2160, Content::OddWidth},
    {4, Format::RGB, {}, FrameSize::P2160, Content::OddWidth},
    {1, Format::GRAY8},
    {3, Format::GRAY8},
    {5, Format::GRAY8},
    {5, Format::RGB},
    {8, Format::GRAY8},
    {16, Format::GRAY8, {}, FrameSize::P1080},
    {32, Format::GRAY8, {}, FrameSize::P1080},
    {32, Format::RGB, {}, FrameSize::P1080},
};

struct JointCase {
  const char* name;
  Format map_format;
  JointBilateralOptions settings;
  std::optional<double> bar{};
};

const JointCase kJointCases[] = {
    {"radius 4, float map", Format::F32LE, {}, 500},
    {"radius 4, float map, value term", Format::F32LE, {.sigma_value = 500}},
    {"radius 4, 16-bit map, holes filled", Format::GRAY16_LE, {.zero_is_hole = true, .fill_holes = true}},
    {"radius 2, 8-bit map", Format::GRAY8, {.radius = 2}},
    {"radius 5, float map", Format::F32LE, {.radius = 5}},
    {"radius 12, float map", Format::F32LE, {.radius = 12, .sigma_space = 6}},
};

std::string row_name(const Case& which) {
  constexpr const char* kSizes[] = {"720p", "1080p", "4K"};
  constexpr const char* kContents[] = {"", ", noise", ", odd width"};
  return "bilateral radius " + std::to_string(which.radius) + ", " + kSizes[static_cast<int>(which.size)] +
         " " + format_info(which.format).name + kContents[static_cast<int>(which.content)];
}

// Each weight is one of the 16 special functions that a multiprocessor does in a cycle.
double weights_us(const Bench& bench, double weights) {
  return weights / (16 * bench.ceilings().multiprocessor_cycles_per_us);
}

// One such weight for each pair of pixels in reach of each other, or the time to move the frame.
double floor_us(const Bench& bench, const test::Picture& input, int radius) {
  int neighbours = -1;
  for (int dy = -radius; dy <= radius; ++dy) {
    for (int dx = -radius; dx <= radius; ++dx) neighbours += dx * dx + dy * dy <= radius * radius;
  }
  const ImageView image = input.view();
  double pixels = 0;
  for (int index = 0; index < (image.info().model == ColorModel::Yuv ? 3 : 1); ++index) {
    pixels += image.component(index).width * image.component(index).height;
  }
  return std::max(weights_us(bench, pixels * neighbours / 2),
                  bench.ceilings().memory_us(2.0 * static_cast<double>(input.layout().size)));
}

#if CUDAIMAGE_HAVE_NPP
// NPP takes grey planes and packed RGB, and of the borders only replicates.
void time_npp(Row& row, Stream& stream, const test::Picture& input, const BilateralSettings& settings) {
  const Format format = input.view().format;
  if (format != Format::GRAY8 && format != Format::GRAY16_LE && format != Format::I420 &&
      format != Format::RGB)
    return;
  const test::BackendPicture source(input, stream), result(input, stream);
  const NppStreamContext context = npp_context(stream);
  const auto filter_plane = [&]<class Sample>(auto* function, Sample, int plane) {
    const ComponentView from = source.view().component(plane), to = result.view().component(plane);
    const NppiSize size{from.width, from.height};
    check_npp(
        function(reinterpret_cast<const Sample*>(from.data), static_cast<int>(from.stride), size, {0, 0},
                 reinterpret_cast<Sample*>(to.data), static_cast<int>(to.stride), size, settings.radius, 1,
                 static_cast<float>(test::squared(settings.sigma_color)),
                 static_cast<float>(test::squared(settings.sigma_space)), NPP_BORDER_REPLICATE, context),
        "nppiFilterBilateralGaussBorder");
  };
  row.peer_name = "NPP (square window)";
  row.peer = device_us(stream, [&](int) {
    if (format == Format::RGB) return filter_plane(nppiFilterBilateralGaussBorder_8u_C3R_Ctx, Npp8u{}, 0);
    if (format == Format::GRAY16_LE)
      return filter_plane(nppiFilterBilateralGaussBorder_16u_C1R_Ctx, Npp16u{}, 0);
    for (int plane = 0; plane < input.view().info().plane_count; ++plane) {
      filter_plane(nppiFilterBilateralGaussBorder_8u_C1R_Ctx, Npp8u{}, plane);
    }
  });
}
#else
void time_npp(Row&, Stream&, const test::Picture&, const BilateralSettings&) {}
#endif

class BilateralRows {
 public:
  explicit BilateralRows(Bench& bench) : bench_(bench) {}

  void add(const Case& which) {
    Row row{.name = row_name(which), .bar = which.bar};
    if (!bench_.wants(row.name)) return;
    const test::Picture input = input_for(which);
    const BilateralSettings settings{which.radius, std::max(3.0, which.radius / 2.0),
                                     which.format == Format::GRAY16_LE ? 25.0 * 257 : 25.0};
    const test::Picture output = time_filter(
        row, workspace_.stream(), input, input.layout(),
        [&](const ImageView& from, const ImageView& to) { bilateral(from, to, settings, workspace_); });
    require_correct(
        row, test::BilateralReference(input.view(), settings).fault(output.view(), test::kManyCheckedTaps));
    time_npp(row, workspace_.stream(), input, settings);
    row.floor = floor_us(bench_, input, which.radius);
    bench_.report(row);
  }

  void add(const JointCase& which) {
    Row row{.name = std::string("joint bilateral ") + which.name + ", 4K RGB guide", .bar = which.bar};
    if (!bench_.wants(row.name)) return;
    const test::Picture& guide = bench_.photo(FrameSize::P2160, Format::RGB);
    const test::Picture map = depth_map(which.map_format);
    const test::BackendPicture guide_there(guide, workspace_.stream());
    const test::Picture output = time_filter(
        row, workspace_.stream(), map, map.layout(), [&](const ImageView& from, const ImageView& to) {
          joint_bilateral(from, guide_there.view(), to, which.settings, workspace_);
        });
    require_correct(row, test::JointReference(map.view(), guide.view(), which.settings)
                             .fault(output.view(), test::kManyCheckedTaps));
    const double taps = test::squared(2 * which.settings.radius + 1);
    row.floor = weights_us(bench_, map.view().width * map.view().height * (taps - 1) / 2);
    bench_.report(row);
  }

 private:
  test::Picture input_for(const Case& which) {
    test::Picture input = bench_.photo(which.size, which.format);
    if (which.content == Content::Noise) test::fill_noise(input.view(), random_);
    if (which.content != Content::OddWidth) return input;
    const ImageView narrower = input.view().crop({0, 0, input.view().width - 1, input.view().height});
    test::Picture tight(ImageLayout::aligned(which.format, narrower.width, narrower.height, 1));
    copy_on_host(tight.view(), narrower);
    return tight;
  }

  // Noisy depths that follow the photograph, with scattered zeros and patches of them.
  test::Picture depth_map(Format format) {
    const ComponentView grey = bench_.photo(FrameSize::P2160, Format::GRAY8).view().component(0);
    test::Picture map(format, grey.width, grey.height);
    test::fill_map(map.view(), [&](int x, int y) {
      const int noise = test::random_int(random_, 0, 99);
      const int depth = 500 + 20 * *grey.at(x, y) + noise;
      if (noise < 3 || (x % 256 < 48 && y % 256 < 48)) return 0;
      return format == Format::GRAY8 ? depth / 24 : depth;
    });
    return map;
  }

  Bench& bench_;
  Workspace workspace_{Backend::Cuda};
  test::Random random_{1};
};

void run(Bench& bench) {
  BilateralRows rows(bench);
  for (const Case& which : kCases) rows.add(which);
  for (const JointCase& which : kJointCases) rows.add(which);
}

const Section section(40, run);

}  // namespace
}  // namespace cudaimage::bench
