#include <map>

#include "benchmarks/bench.hpp"
#include "benchmarks/npp.hpp"
#include "tests/support/reference_median.hpp"

namespace cudaimage::bench {
namespace {

struct Window {
  int width, height;

  MedianSettings settings() const { return {width / 2, height / 2}; }
  std::string name() const { return std::to_string(width) + "x" + std::to_string(height); }
};

double sample_count(const ImageView& image) {
  double count = 0;
  for (int index = 0; index < image.info().component_count; ++index) {
    count += static_cast<double>(image.component(index).width) * image.component(index).height;
  }
  return count;
}

#if CUDAIMAGE_HAVE_NPP
// NPP's time for a GRAY8 picture. It reads around its region, so the picture lies in a larger one.
void add_npp(Row& row, Stream& stream, const ImageView& picture, Window window) {
  const test::Picture framed(Format::GRAY8, picture.width + window.width, picture.height + window.height);
  const Rectangle area{window.width / 2, window.height / 2, picture.width, picture.height};
  copy_on_host(framed.view().crop(area), picture);
  const test::BackendPicture source(framed, stream);
  const test::BackendPicture result(test::Picture(Format::GRAY8, picture.width, picture.height), stream);
  const Plane from = source.view().crop(area).planes[0];
  const Plane to = result.view().planes[0];

  const NppStreamContext context = npp_context(stream);
  const NppiSize size{picture.width, picture.height};
  const NppiSize mask{window.width, window.height};
  Npp32u scratch_bytes = 0;
  check_npp(nppiFilterMedianGetBufferSize_8u_C1R_Ctx(size, mask, &scratch_bytes, context),
            "nppiFilterMedianGetBufferSize");
  const Buffer scratch(Memory::Device, scratch_bytes);
  row.peer_name = "NPP";
  row.peer = device_us(stream, [&](int) {
    check_npp(nppiFilterMedian_8u_C1R_Ctx(from.data, static_cast<int>(from.stride), to.data,
                                          static_cast<int>(to.stride), size, mask, {area.x, area.y},
                                          scratch.data(), context),
              "nppiFilterMedian");
  });
}
#else
void add_npp(Row&, Stream&, const ImageView&, Window) {}
#endif

class MedianRows {
 public:
  explicit MedianRows(Bench& bench) : bench_(bench) {}

  void add_headlines() {
    constexpr std::pair<int, double> kBars[] = {{3, 15},    {5, 50},    {7, 150},    {9, 250},
                                                {15, 1000}, {31, 6000}, {127, 25000}};
    constexpr int kLargestForNpp = 31;  // it takes a second there
    for (const auto& [side, bar] : kBars) {
      const Window window{side, side};
      const std::string name = row_name(window, "GRAY8");
      if (!bench_.wants(name)) continue;
      Row row = measure(name, photo(Format::GRAY8), window);
      grey_us_[side] = row.ours;
      row.bar = bar;
      if (side <= kLargestForNpp) add_npp(row, workspace_.stream(), photo(Format::GRAY8).view(), window);
      bench_.report(row);
    }
    const std::string name = row_name({127, 127}, "GRAY16_LE");
    if (!bench_.wants(name)) return;
    Row row = measure(name, photo(Format::GRAY16_LE), {127, 127});
    row.bar = 250000;
    bench_.report(row);
  }

  void add_formats() {
    for (const Format format : {Format::I420, Format::NV12, Format::YUY2, Format::RGB, Format::RGBA}) {
      for (const int side : {3, 5, 9, 31}) add_variant({side, side}, format, 1.5);
    }
    for (const int side : {3, 5, 7, 9}) add_variant({side, side}, Format::GRAY16_LE, 2);
    for (const int side : {11, 31}) add_variant({side, side}, Format::GRAY16_LE, std::nullopt);
  }

  void add_oblong_windows() {
    for (const Window window :
         {Window{3, 1}, {1, 3}, {5, 3}, {3, 5}, {9, 7}, {7, 9}, {31, 5}, {5, 31}, {127, 1}, {1, 127}}) {
      add_variant(window, Format::GRAY8, 1);
    }
  }

  // The main job's frame, an odd size, and pictures that are hard on histograms.
  void add_other_pictures() {
    const std::string main_job = "median 3x3, 1080p I420";
    if (bench_.wants(main_job)) {
      bench_.report(measure(main_job, bench_.photo(FrameSize::P1080, Format::I420), {3, 3}));
    }
    if (const std::string name = "median 3x3, 3839x2159 GRAY8"; bench_.wants(name)) {
      const test::Picture odd(Format::GRAY8, 3839, 2159);
      copy_on_host(odd.view(), photo(Format::GRAY8).view().crop({0, 0, 3839, 2159}));
      bench_.report(measure(name, odd, {3, 3}));
    }
    for (const Format format : {Format::GRAY8, Format::GRAY16_LE}) {
      for (const bool noise : {false, true}) {
        const std::string name =
            row_name({127, 127}, std::string(format_info(format).name) + (noise ? " noise" : " flat"));
        if (!bench_.wants(name)) continue;
        const test::Picture picture(format, 3840, 2160);
        test::Random random(1);
        if (noise) test::fill_noise(picture.view(), random);
        bench_.report(measure(name, picture, {127, 127}));
      }
    }
  }

 private:
  static std::string row_name(Window window, const std::string& picture) {
    return "median " + window.name() + ", 4K " + picture;
  }

  const test::Picture& photo(Format format) { return bench_.photo(FrameSize::P2160, format); }

  Row measure(const std::string& name, const test::Picture& input, Window window) {
    constexpr int64_t kSamplesToCheckWith = 3'000'000;
    Row row{name};
    const test::Picture output = time_filter(
        row, workspace_.stream(), input, input.layout(),
        [&](const ImageView& from, const ImageView& to) { median(from, to, window.settings(), workspace_); });
    require_correct(row,
                    test::median_fault(input.view(), output.view(), window.settings(), kSamplesToCheckWith));
    // No method can do less than read and write each sample once.
    row.floor =
        bench_.ceilings().memory_us(2 * sample_count(input.view()) * input.view().info().sample_bytes);
    return row;
  }

  // The bar is `allowance` times what the square around the window takes for as many GRAY8 samples.
  void add_variant(Window window, Format format, std::optional<double> allowance) {
    const std::string name = row_name(window, format_info(format).name);
    if (!bench_.wants(name)) return;
    Row row = measure(name, photo(format), window);
    if (allowance) {
      const int side = std::max(window.width, window.height);
      const test::Picture& grey = photo(Format::GRAY8);
      if (!grey_us_.contains(side)) grey_us_[side] = measure(name, grey, {side, side}).ours;
      row.bar = *allowance * grey_us_[side] * sample_count(photo(format).view()) / sample_count(grey.view());
    }
    bench_.report(row);
  }

  Bench& bench_;
  Workspace workspace_{Backend::Cuda};
  std::map<int, double> grey_us_;  // by the side of the window
};

const Section kSection(30, [](Bench& bench) {
  MedianRows rows(bench);
  rows.add_headlines();
  rows.add_formats();
  rows.add_oblong_windows();
  rows.add_other_pictures();
});

}  // namespace
}  // namespace cudaimage::bench
