#include "kernels/color/conversion.hpp"
#include "kernels/runtime/kernel.cuh"

namespace cudaimage::color {
namespace {

constexpr int kThreads = 128;
constexpr int kPixels = 4;  // for each thread, so that it reads and writes whole words

// At the right edge.
__device__ __attribute__((noinline)) uint32_t gather_samples(const uint8_t* first, int step, int shift,
                                                             int last) {
  uint32_t word = 0;
  for (int pixel = 0; pixel < kPixels; ++pixel) {
    const uint8_t* at = first + (min(pixel, last) >> shift) * step;
    const uint32_t sample = *at;
    word |= sample << 8 * pixel;
  }
  return word;
}

// The samples of one component at four pixels from column x. The last column repeats.
__device__ __forceinline__ uint32_t load_samples(const Conversion& job, int component, int x, int y) {
  const SubsampledView& source = job.sources[component];
  const int step = source.view.step;
  const uint8_t* first = source.view.at(x >> source.shift_x, y >> source.shift_y);
  if (x + kPixels > job.width) {
    return gather_samples(first, step, source.shift_x, job.width - 1 - x);
  }
  if (source.shift_x > 1) return __byte_perm(__ldg(first), 0, 0);
  if (source.shift_x > 0) return __byte_perm(__ldg(first), __ldg(first + step), 0x4400);
  if (step == 1 && is_aligned(first, 4)) return __ldg(reinterpret_cast<const uint32_t*>(first));
  const auto pair = [&](int pixel) {
    return __byte_perm(__ldg(first + pixel * step), __ldg(first + (pixel + 1) * step), 0x40);
  };
  return __byte_perm(pair(0), pair(2), 0x5410);
}

__device__ __forceinline__ int byte_of(uint32_t word, int index) {
  return static_cast<int>(__byte_perm(word, 0, 0x4440 + index));
}

// The same for a colour, on the backdrop.
template <bool kOnBackdrop>
__device__ __forceinline__ uint32_t load_colors(const Conversion& job, int component, int x, int y) {
  const uint32_t samples = load_samples(job, component, x, y);
  if constexpr (!kOnBackdrop) return samples;
  const uint32_t alphas = load_samples(job, kAlpha, x, y);
  uint32_t word = 0;
#pragma unroll
  for (int pixel = 0; pixel < kPixels; ++pixel)
    word |= job.backdrop.under(component, byte_of(samples, pixel), byte_of(alphas, pixel)) << 8 * pixel;
  return word;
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

__device__ __forceinline__ uint32_t transformed(const Conversion& job, int component,
                                                const uint32_t (&from)[kColors]) {
  uint32_t word = 0;
#pragma unroll
  for (int pixel = 0; pixel < kPixels; ++pixel) {
    const uint32_t sample = job.transform.apply(component, byte_of(from[0], pixel), byte_of(from[1], pixel),
                                                byte_of(from[2], pixel));
    word |= sample << 8 * pixel;
  }
  return word;
}

template <bool kOnBackdrop>
__device__ __forceinline__ void convert_full_size(const Conversion& job, int x, int y) {
  const uint32_t from[kColors] = {load_colors<kOnBackdrop>(job, 0, x, y),
                                  load_colors<kOnBackdrop>(job, 1, x, y),
                                  load_colors<kOnBackdrop>(job, 2, x, y)};
  const uint32_t words[kMaxComponents] = {transformed(job, 0, from), transformed(job, 1, from),
                                          transformed(job, 2, from),
                                          job.keeps_alpha ? load_samples(job, kAlpha, x, y) : ~0U};
  if (job.targets[0].step > 1) return store_packed(job, words, x, y);
#pragma unroll
  for (int component = 0; component < kColors; ++component) {
    if (component < job.full_size_targets)
      store_word(job.targets[component].at(x, y), words[component], job.width - x);
  }
}

// Adds one row of a component to the sums of the two chroma samples that belong to four pixels.
__device__ __forceinline__ void add_chroma_row(const ChromaTaps& across, uint32_t samples, uint32_t before,
                                               uint32_t weight, uint2& sums) {
  const uint32_t weights = weight * (across.quarters[0] | across.quarters[1] << 8 | across.quarters[2] << 16);
  sums.x = __dp4a(samples << 8 | before, weights, sums.x);
  sums.y = __dp4a(samples >> 8, weights, sums.y);
}

__device__ __forceinline__ void store_chroma(const Conversion& job, const uint2 (&sums)[kColors], int x,
                                             int y) {
#pragma unroll
  for (int component = 1; component < kColors; ++component) {
    const ComponentView& target = job.targets[component];
    const auto sample = [&](unsigned first, unsigned second, unsigned third) {
      return job.transform.apply(component, chroma_mean(first), chroma_mean(second), chroma_mean(third));
    };
    uint8_t* to = target.at(x, y);
    to[0] = sample(sums[0].x, sums[1].x, sums[2].x);
    if (x + 1 < target.width) to[target.step] = sample(sums[0].y, sums[1].y, sums[2].y);
  }
}

// A thread takes the rows that share one row of chroma.
template <bool kOnBackdrop>
__device__ __forceinline__ void convert_subsampled(const Conversion& job, int x, int chroma_row) {
  uint2 sums[kColors] = {};
#pragma unroll 1
  for (int tap = job.down.quarters[0] > 0 ? 0 : 1; tap < 2 + job.down.shift; ++tap) {
    const int y = clamp((chroma_row << job.down.shift) + tap - 1, 0, job.height - 1);
    const uint32_t from[kColors] = {load_colors<kOnBackdrop>(job, 0, x, y),
                                    load_colors<kOnBackdrop>(job, 1, x, y),
                                    load_colors<kOnBackdrop>(job, 2, x, y)};
    if (tap > 0) store_word(job.targets[0].at(x, y), transformed(job, 0, from), job.width - x);
#pragma unroll
    for (int component = 0; component < kColors; ++component) {
      const bool reaches_back = job.across.quarters[0] > 0 && x > 0;
      const uint32_t before = reaches_back ? load_colors<kOnBackdrop>(job, component, x - kPixels, y) >> 24
                                           : from[component] & 0xff;
      add_chroma_row(job.across, from[component], before, job.down.quarters[tap], sums[component]);
    }
  }
  // A bottom field may lack its last row.
  if (chroma_row < job.targets[1].height) store_chroma(job, sums, x / 2, chroma_row);
}

template <bool kSubsampled, bool kOnBackdrop>
struct ConvertStage : Stage<kThreads> {
  __device__ static void run(const Conversion& job) {
    const auto x = static_cast<int>((blockIdx.y * kThreads + threadIdx.x) * kPixels);
    const auto row = static_cast<int>(blockIdx.x);
    if (x >= job.width) return;
    if constexpr (kSubsampled) {
      convert_subsampled<kOnBackdrop>(job, x, row);
    } else {
      convert_full_size<kOnBackdrop>(job, x, row);
    }
  }
};

}  // namespace

void convert_on_gpu(const Conversion& conversion, Stream& stream) {
  // Rows go first in the grid, where it has no limit of 65535.
  const dim3 grid(divide_up(conversion.height, 1 << conversion.down.shift),
                  divide_up(conversion.width, kThreads * kPixels));
  const auto plain = conversion.subsampled ? kernel_of<ConvertStage<true, false>>()
                                           : kernel_of<ConvertStage<false, false>>();
  const auto on_backdrop =
      conversion.subsampled ? kernel_of<ConvertStage<true, true>>() : kernel_of<ConvertStage<false, true>>();
  launch(stream, conversion.backdrop.is_used ? on_backdrop : plain, {grid, kThreads}, conversion);
}

}  // namespace cudaimage::color
