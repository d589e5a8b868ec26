// The joint bilateral filter on the CPU.
#include "kernels/bilateral/cpu/tiles.hpp"
#include "kernels/bilateral/joint_job.hpp"

#define HWY_TARGET_INCLUDE "kernels/bilateral/cpu/joint.cpp"
#include "kernels/core/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace cudaimage::bilateral_detail::HWY_NAMESPACE {
namespace {

// A tile's pixels, and their parts once more as arrays of floats, which vectorise.
struct JointTile {
  std::vector<JointPixel> pixels;
  std::vector<float> values, presence;  // both 0 for a hole
  std::array<std::vector<float>, 3> guide;

  JointTile(const JointJob& job, const CpuTile& tile)
      : pixels(tile.size()), values(tile.size()), presence(tile.size()) {
    guide.fill(values);
    const Rectangle& area = tile.area;
    for (int y = area.y - tile.margin; y < area.y + area.height + tile.margin; ++y) {
      for (int x = area.x - tile.margin; x < area.x + area.width + tile.margin; ++x)
        set(tile.index(x, y), job.load(x, y));
    }
  }

  void set(int index, JointPixel pixel) {
    pixels[index] = pixel;
    values[index] = pixel.is_hole() ? 0 : pixel.value;
    presence[index] = pixel.is_hole() ? 0 : 1;
    for (int channel = 0; channel < 3; ++channel) {
      guide[channel][index] = static_cast<float>(pixel.guide >> 8 * channel & 0xff);
    }
  }
};

// `centers` and `taps` are indices into the tile.
__forceinline__ void add_taps(RunSums<1>& sums, const JointJob& job, const JointTile& tile, ptrdiff_t centers,
                              ptrdiff_t taps, int length, float space_exponent) {
  for (int x = 0; x < length; ++x) {
    const auto change = [&](const std::vector<float>& part) { return part[taps + x] - part[centers + x]; };
    const float color = (std::abs(change(tile.guide[0])) + std::abs(change(tile.guide[1])) +
                         std::abs(change(tile.guide[2]))) *
                        job.guide_scale;
    const float difference = change(tile.values);
    const float value = difference * tile.presence[centers + x] * job.value_scale;
    const float weight =
        power_of_two(space_exponent - color * color - value * value) * tile.presence[taps + x];
    sums.weights[x] += weight;
    sums.differences[0][x] += weight * difference;
  }
}

RunSums<1> sum_run(const JointJob& job, const JointTile& tile, int centers, int length) {
  RunSums<1> sums;
  for (int dy = -job.radius; dy <= job.radius; ++dy) {
    RunSums<1> row_sums;
    for (int dx = -job.radius; dx <= job.radius; ++dx) {
      const float space_exponent = -job.space_scale * job.space_scale * static_cast<float>(dx * dx + dy * dy);
      add_taps(row_sums, job, tile, centers, centers + dy * CpuTile::kPitch + dx, vector_length(length),
               space_exponent);
    }
    sums += row_sums;
  }
  return sums;
}

void filter_tile(const JointJob& job, const CpuTile& shape) {
  const JointTile tile(job, shape);
  for_each_cpu_run(shape, [&](int x, int y, int length) {
    const int first = shape.index(x, y);
    const RunSums<1> sums = sum_run(job, tile, first, length);
    for (int index = 0; index < length; ++index) {
      job.finish(x + index, y, {sums.weights[index], sums.differences[0][index]}, &tile.pixels[first + index],
                 1, CpuTile::kPitch);
    }
  });
}

}  // namespace
}  // namespace cudaimage::bilateral_detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudaimage::bilateral_detail {

HWY_EXPORT(filter_tile);

void joint_filter_on_cpu(const JointJob& job) {
  for_each_cpu_tile(job.map.width, job.map.height, job.radius, [&](const CpuTile& tile) {
    HWY_DYNAMIC_DISPATCH(filter_tile)(job, tile);
  });
}

}  // namespace cudaimage::bilateral_detail
#endif
