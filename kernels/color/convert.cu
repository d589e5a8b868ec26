#include "kernels/color/conversion.hpp"
#include "kernels/core/launch.hpp"

namespace cudaimage::color {
namespace {

constexpr int kThreads = 128;
constexpr int kPixels = 4;  // for each thread, so that it reads and writes whole words

// The samples of one component at four pixels from column x. Columns past the last are arbitrary.
__device__ __forceinline__ uint32_t load_samples(const Conversion& job, int component, int x, int y) {
  const SourceComponent& source = job.sources[component];
  const uint8_t* first = source.view.at(x >> source.shift_x, y >> source.shift_y);
  if (source.view.step == 1 && source.shift_x == 0 && is_aligned(first, 4)) {
    return __ldg(reinterpret_cast<const uint32_t*>(first));
  }
  uint32_t word = 0;
#pragma unroll
  for (int pixel = 0; pixel < kPixels; ++pixel) {
    const uint8_t* at = first + (min(pixel, job.width - 1 - x) >> source.shift_x) * source.view.step;
    const uint32_t sample = job.wide_divisor ? narrowed(at[0] | at[1] << 8, job.wide_divisor) : __ldg(at);
    word |= sample << 8 * pixel;
  }
  return word;
}

__device__ __forceinline__ int byte_of(uint32_t word, int index) {
  return static_cast<int>(__byte_perm(word, 0, 0x4440 + index));
}

__device__ __forceinline__ void store_word(uint8_t* to, uint32_t word, int remaining) {
  if (remaining >= 4 && is_aligned(to, 4)) {
    *reinterpret_cast<uint32_t*>(to) = word;
    return;
  }
#pragma unroll
  for (int index = 0; index < 4; ++index) {
    if (index < remaining) to[index] = static_cast<uint8_t>(byte_of(word, index));
  }
}

// The components of a packed format, in whatever order it has them.
__device__ __forceinline__ void store_packed(const Conversion& job, const uint32_t (&words)[kMaxComponents],
                                             int x, int y) {
  const int step = job.targets[0].step;
  ComponentView plane = job.targets[0];
#pragma unroll
  for (int component = 1; component < kMaxComponents; ++component) {
    if (component < step && job.targets[component].data < plane.data) plane = job.targets[component];
  }
  uint32_t pixels[kPixels] = {};
#pragma unroll
  for (int component = 0; component < kMaxComponents; ++component) {
    if (component == step) break;
    const uint32_t place = 1U << 8 * static_cast<int>(job.targets[component].data - plane.data);
#pragma unroll
    for (int pixel = 0; pixel < kPixels; ++pixel) pixels[pixel] += byte_of(words[component], pixel) * place;
  }
  uint8_t* to = plane.at(x, y);
  const int remaining = (job.width - x) * step;
  if (step == 3) {
    store_word(to, __byte_perm(pixels[0], pixels[1], 0x4210), remaining);
    store_word(to + 4, __byte_perm(pixels[1], pixels[2], 0x5421), remaining - 4);
    store_word(to + 8, __byte_perm(pixels[2], pixels[3], 0x6542), remaining - 8);
  } else if (remaining >= 16 && is_aligned(to, 16)) {
    *reinterpret_cast<uint4*>(to) = {pixels[0], pixels[1], pixels[2], pixels[3]};
  } else {
#pragma unroll
    for (int pixel = 0; pixel < kPixels; ++pixel)
      store_word(to + 4 * pixel, pixels[pixel], remaining - 4 * pixel);
  }
}

__device__ __forceinline__ void convert_full_size(const Conversion& job, int x, int y) {
  const uint32_t from[kColors] = {load_samples(job, 0, x, y), load_samples(job, 1, x, y),
                                  load_samples(job, 2, x, y)};
  uint32_t words[kMaxComponents] = {0, 0, 0, job.keeps_alpha ? load_samples(job, kAlpha, x, y) : ~0U};
  const bool packed = job.targets[0].step > 1;
#pragma unroll
  for (int component = 0; component < kColors; ++component) {
    if (component == job.full_size_targets) break;
#pragma unroll
    for (int pixel = 0; pixel < kPixels; ++pixel) {
      const uint32_t sample = job.transform.apply(component, byte_of(from[0], pixel), byte_of(from[1], pixel),
                                                  byte_of(from[2], pixel));
      words[component] |= sample << 8 * pixel;
    }
    if (!packed) store_word(job.targets[component].at(x, y), words[component], job.width - x);
  }
  if (packed) store_packed(job, words, x, y);
}

// Adds one row to the sums of the two chroma samples that belong to four pixels.
__device__ __forceinline__ void add_chroma_row(const Conversion& job, int component, int x, int y, int weight,
                                               int2& sums) {
  const uint32_t word = load_samples(job, component, x, y);
  const int last = min(kPixels, job.width - x) - 1;
  const auto pixel = [&](int index) { return byte_of(word, min(index, last)); };
  const int* quarters = job.across.quarters;
  const int before =
      quarters[0] > 0 && x > 0 ? byte_of(load_samples(job, component, x - kPixels, y), 3) : pixel(0);
  sums.x += weight * (quarters[0] * before + quarters[1] * pixel(0) + quarters[2] * pixel(1));
  sums.y += weight * (quarters[0] * pixel(1) + quarters[1] * pixel(2) + quarters[2] * pixel(3));
}

__device__ __forceinline__ void convert_chroma(const Conversion& job, int x, int y) {
  int2 sums[kColors] = {};
#pragma unroll 1
  for (int tap = 0; tap < 3; ++tap) {
    const int weight = job.down.quarters[tap];
    if (weight == 0) continue;
#pragma unroll
    for (int component = 0; component < kColors; ++component) {
      add_chroma_row(job, component, x, clamp(y + tap - 1, 0, job.height - 1), weight, sums[component]);
    }
  }
#pragma unroll
  for (int component = 1; component < kColors; ++component) {
    const ComponentView& target = job.targets[component];
    uint8_t* to = target.at(x / 2, y >> job.down.shift);
    to[0] = job.transform.apply(component, chroma_mean(sums[0].x), chroma_mean(sums[1].x),
                                chroma_mean(sums[2].x));
    if (x / 2 + 1 == target.width) continue;
    to[target.step] = job.transform.apply(component, chroma_mean(sums[0].y), chroma_mean(sums[1].y),
                                          chroma_mean(sums[2].y));
  }
}

__global__ void __launch_bounds__(kThreads) convert_kernel(const __grid_constant__ Conversion job) {
  const unsigned threads_per_row = divide_up(job.width, kPixels);
  const unsigned index = blockIdx.x * kThreads + threadIdx.x;
  const int x = static_cast<int>(index % threads_per_row) * kPixels;
  const int y = static_cast<int>(index / threads_per_row);
  if (y >= job.height) return;
  convert_full_size(job, x, y);
  if (job.subsampled && (job.down.shift == 0 || y % 2 == 0)) convert_chroma(job, x, y);
}

}  // namespace

void convert_on_gpu(const Conversion& conversion, Stream& stream) {
  const unsigned blocks = divide_up(divide_up(conversion.width, kPixels) * conversion.height, kThreads);
  launch(stream, convert_kernel, {blocks, kThreads}, conversion);
}

}  // namespace cudaimage::color
