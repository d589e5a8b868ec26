#include "benchmarks/bench.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <iostream>
#include <map>
#include <set>
#include <sstream>

#include "kernels/core/error.hpp"
#include "tests/support/reference_jpeg.hpp"

namespace cudaimage::bench {
namespace {

constexpr size_t kCachedBytes = size_t{24} << 20;

struct SizeName {
  const char* suffix;
  int width, height;
};
constexpr SizeName kSizes[] = {{"-720p.jpg", 1280, 720}, {"-1080p.jpg", 1920, 1080}, {"-4k.jpg", 3840, 2160}};

Ceilings measure_ceilings() {
  constexpr size_t kLarge = size_t{256} << 20;
  Stream stream(Backend::Cuda);
  const Buffer device(Memory::Device, 2 * kLarge);
  const Buffer pinned(Memory::Pinned, kCachedBytes);
  const auto rate = [&](const void* from, size_t bytes) {
    return static_cast<double>(bytes) /
           device_us(stream, [&](int) { stream.copy(device.data(), from, bytes); });
  };
  int kilohertz = 0;
  check_cuda(cudaDeviceGetAttribute(&kilohertz, cudaDevAttrClockRate, 0), "cudaDeviceGetAttribute");
  return {2 * rate(device.data() + kLarge, kLarge), 2 * rate(device.data() + kLarge, kCachedBytes / 2),
          rate(pinned.data(), kCachedBytes), wall_us([&] {
            stream.fill(device.data(), 0, 4);
            stream.synchronize();
          }),
          stream.limits().multiprocessors * kilohertz / 1000.0};
}

std::vector<std::string> photos_in(const std::string& folder) {
  if (folder.empty()) return {"scene"};
  const std::string suffix = kSizes[1].suffix;
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    const std::string file = entry.path().filename();
    if (file.ends_with(suffix)) names.push_back(file.substr(0, file.size() - suffix.size()));
  }
  if (names.empty()) throw std::runtime_error("no NAME" + suffix + " in " + folder);
  std::ranges::sort(names, {}, [](const std::string& name) { return std::pair(name != "peaks", name); });
  return names;
}

}  // namespace

double Ceilings::memory_us(double bytes) const {
  return bytes / (bytes <= 2 * kCachedBytes ? std::max(cached_copy_bytes_per_us, copy_bytes_per_us)
                                            : copy_bytes_per_us);
}

Bench::Bench(Options options)
    : options_(std::move(options)),
      photo_names_(photos_in(options_.frames_folder)),
      ceilings_(options_.on_cuda() ? measure_ceilings() : Ceilings{}) {}

bool Bench::wants(const std::string& row_name) const {
  std::istringstream patterns(options_.only);
  for (std::string pattern; std::getline(patterns, pattern, '|');) {
    if (fnmatch(pattern.c_str(), row_name.c_str(), FNM_CASEFOLD) == 0) return true;
  }
  return options_.only.empty();
}

bool Bench::wants_with_sets(const std::string& row_name) const {
  if (!wants(row_name)) return false;
  if (options_.sets_folder.empty()) std::cerr << "skipped without --sets: " << row_name << "\n";
  return !options_.sets_folder.empty();
}

test::Bytes Bench::photo_jpeg(const std::string& name, FrameSize size) const {
  const SizeName& shape = kSizes[static_cast<int>(size)];
  if (options_.frames_folder.empty()) return test::scene_jpeg(shape.width, shape.height, 1);
  return test::read_file(options_.frames_folder + "/" + name + shape.suffix);
}

test::Picture Bench::photo(const std::string& name, FrameSize size, Format format) const {
  const FormatInfo& info = format_info(format);
  const test::Picture decoded = test::reference_decode(
      photo_jpeg(name, size), info.model == ColorModel::Rgb ? Format::RGB : Format::I420);
  const ImageView source = decoded.view();
  test::Picture picture(format, source.width, source.height);
  for (int index = 0; index < info.component_count; ++index) {
    const ComponentView from = source.component(index % 3);
    const ComponentView to = picture.view().component(index);
    const ComponentInfo& coarse = source.info().components[index % 3];
    const ComponentInfo& fine = info.components[index];
    for (int y = 0; y < to.height; ++y) {
      for (int x = 0; x < to.width; ++x) {
        // The low byte of a 16-bit sample is noise, as a sensor's is.
        if (info.sample_bytes == 2)
          *to.at(x, y) = static_cast<uint8_t>((x * 7919U + y * 104729U) * 2654435761U >> 24);
        to.at(x, y)[info.sample_bytes - 1] =
            *from.at(x << fine.shift_x >> coarse.shift_x, y << fine.shift_y >> coarse.shift_y);
      }
    }
  }
  return picture;
}

const test::Picture& Bench::photo(FrameSize size, Format format) {
  const auto key = std::pair(size, format);
  if (!photos_.contains(key)) photos_.emplace(key, photo(photo_names_[0], size, format));
  return photos_.at(key);
}

std::vector<test::Bytes> Bench::photo_set(const std::string& name) const {
  const std::string folder = options_.sets_folder + "/" + name;
  std::set<std::filesystem::path> paths;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().extension() == ".jpg") paths.insert(entry.path());
  }
  if (paths.empty()) throw std::runtime_error("no photos in " + folder);
  std::vector<test::Bytes> files(paths.size());
  std::ranges::transform(paths, files.begin(), test::read_file);
  return files;
}

void StagedCopies::upload(uint8_t* to, const uint8_t* from, size_t size) {
  staging_.reserve(size);
  std::copy_n(from, size, staging_.data());
  stream_.copy(to, staging_.data(), size);
}

void StagedCopies::download(uint8_t* to, const uint8_t* from, size_t size) {
  staging_.reserve(size);
  stream_.copy(staging_.data(), from, size);
  stream_.synchronize();
  std::copy_n(staging_.data(), size, to);
}

double free_device_megabytes() {
  size_t free = 0, total = 0;
  check_cuda(cudaMemGetInfo(&free, &total), "cudaMemGetInfo");
  return static_cast<double>(free) / 1e6;
}

void require_correct(const Row& row, const std::string& fault) {
  if (!fault.empty()) throw std::runtime_error(row.name + " gave a wrong result: " + fault);
}

}  // namespace cudaimage::bench
