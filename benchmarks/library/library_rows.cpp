// Each operation through the library's public interface, from the call until its result can be read.
#include "benchmarks/bench.hpp"
#include "cudaimage/cudaimage.hpp"
#include "tests/support/reference_jpeg.hpp"

namespace cudaimage::bench {
namespace {

struct Input {
  std::vector<File> files;
  std::vector<Image> images, maps, guides;
};

void wait(const std::vector<Image>& images) { std::ranges::for_each(images, &Image::wait); }
void wait(const std::vector<Jpeg>& files) { std::ranges::for_each(files, &Jpeg::quality); }

// The mixed batch has small photos, of which every fifth is progressive, and one of each larger kind.
std::vector<test::Bytes> files_for(const Bench& bench, const std::string& input) {
  constexpr size_t kBatch = 256;
  if (input != "mixed") return {bench.photo_set(input).at(0)};
  std::vector<test::Bytes> files = bench.photo_set("small");
  files.resize(std::min(files.size(), kBatch));
  for (size_t index = 0; index < files.size(); index += 5)
    files[index] = test::reference_encode(test::reference_decode(files[index]).view(),
                                          {.quality = 90, .progressive = true});
  files.at(files.size() / 3) = bench.photo_set("clip").at(0);
  files.at(files.size() / 2) = bench.photo_set("large").at(0);
  return files;
}

Input prepare(const Device& device, const std::vector<test::Bytes>& files) {
  Input input;
  for (const test::Bytes& file : files) input.files.emplace_back(std::as_bytes(std::span(file)));
  input.images = device.decode(input.files);
  input.maps = resize(input.images, {.format = Format::GRAY16_LE});
  input.guides = device.decode(input.files, {.format = Format::RGB});
  return input;
}

void library_rows(Bench& bench) {
  const Device device = bench.options().on_cuda() ? Device::gpu() : Device::cpu();
  const tensor::Settings model{.resize_short = 256, .type = tensor::Type::Float16};
  const ResizeOptions lanczos{
      .width = 256, .height = 256, .fit = Fit::Contain, .method = ScaleMethod::Lanczos};
  Denoiser denoiser;
  MotionDetector detector;
  const std::pair<const char*, std::function<void(const Input&)>> operations[] = {
      {"decode", [&](const Input& in) { wait(device.decode(in.files)); }},
      {"median", [&](const Input& in) { wait(median(in.images)); }},
      {"bilateral", [&](const Input& in) { wait(bilateral(in.images)); }},
      {"denoise", [&](const Input& in) { wait(denoiser(in.images)); }},
      {"joint bilateral", [&](const Input& in) { wait(joint_bilateral(in.maps, in.guides)); }},
      {"resize, area",
       [&](const Input& in) { wait(resize(in.images, {.width = 256, .height = 256, .fit = Fit::Contain})); }},
      {"resize, lanczos", [&](const Input& in) { wait(resize(in.images, lanczos)); }},
      {"mask",
       [&](const Input& in) {
         wait(mask(in.images, {.regions = {{0.1, 0.1, 0.25, 0.25}}, .mode = MaskMode::Pixelate}));
       }},
      {"mask, polygon",
       [&](const Input& in) {
         wait(mask(in.images, {.polygons = {{{0.1, 0.1}, {0.6, 0.2}, {0.3, 0.7}}}}));
       }},
      {"motion", [&](const Input& in) { detector(in.images); }},
      {"encode", [&](const Input& in) { wait(encode(in.images)); }},
      {"to_tensor", [&](const Input& in) { to_tensor(in.images, model).wait(); }},
      {"load", [&](const Input& in) { device.load(in.files, model).wait(); }},
      {"thumbnail", [&](const Input& in) { wait(encode(resize(device.decode(in.files), lanczos))); }},
  };
  for (const std::string kind : {"small", "large", "mixed"}) {
    std::optional<Input> input;
    for (const auto& [name, operation] : operations) {
      Row row{.name = std::string("Library ") + name + ", " + kind};
      if (!bench.wants_with_sets(row.name)) continue;
      if (!input) input = prepare(device, files_for(bench, kind));
      row.ours = wall_us([&, &call = operation] { call(*input); });
      bench.report(row);
    }
  }
}

const Section kSection(80, library_rows, Section::Runs::OnEitherBackend);

}  // namespace
}  // namespace cudaimage::bench
