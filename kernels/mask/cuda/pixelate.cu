// A team of threads sums one component of one block, and writes the mean back. Areas share a launch until two
// overlap.
#include "kernels/mask/pixelate.hpp"

#include <algorithm>
#include <bit>

#include "kernels/core/block.cuh"
#include "kernels/runtime/kernel.cuh"
#include "kernels/runtime/parallel.hpp"

namespace cudaimage {
namespace {

constexpr int kThreads = 256;
constexpr int kMostAreas = 32;

struct Part {
  SubsampledView samples;
  int stored_width;  // YUY2 of odd width has one more luma sample, which may be a copy of the last
};

struct Job {
  Part parts[kMaxComponents];
  Rectangle areas[kMostAreas];
  int part_count, area_count;
  Depth depth;
  int block_width, block_height;
};

// A team is one thread, a warp, or all of a thread block.
struct Team {
  int across = 1, down = 1;

  CUDAIMAGE_HOST_DEVICE int size() const { return across * down; }
};

CUDAIMAGE_HOST_DEVICE int blocks_in(const Job& job, const Rectangle& area) {
  return divide_up(area.width, job.block_width) * divide_up(area.height, job.block_height);
}

// The samples of one block that one member of its team reads and writes. Past the last block there are none.
class Share {
 public:
  CUDAIMAGE_HOST_DEVICE Share(const Job& job, const Part& part, const Rectangle& area, int block, Team team,
                              int member)
      : view_(part.samples.view), depth_(job.depth), team_(team) {
    const int columns = divide_up(area.width, job.block_width);
    const int x = area.x + block % columns * job.block_width, y = area.y + block / columns * job.block_height;
    const int shift_x = part.samples.shift_x, shift_y = part.samples.shift_y;
    const auto end = [](int pixel, int area_end, int shift, int samples) {
      return clamp((clamp(pixel, 0, area_end) + (1 << shift) - 1) >> shift, 0, samples);
    };
    right_ = end(x + job.block_width, area.x + area.width, shift_x, view_.width);
    bottom_ =
        y < area.y + area.height ? end(y + job.block_height, area.y + area.height, shift_y, view_.height) : 0;
    stored_right_ = right_ == view_.width ? part.stored_width : right_;
    count_ = (right_ - (x >> shift_x)) * (bottom_ - (y >> shift_y));
    left_ = (x >> shift_x) + member % team.across;
    top_ = (y >> shift_y) + member / team.across;
  }

  CUDAIMAGE_HOST_DEVICE uint64_t sum() const {
    uint64_t total = 0;
    for (int y = top_; y < bottom_; y += team_.down) {
      for (int x = left_; x < right_; x += team_.across) total += depth_.load(view_.at(x, y));
    }
    return total;
  }

  CUDAIMAGE_HOST_DEVICE void write_mean(uint64_t team_sum) const {
    if (top_ >= bottom_) return;
    const auto mean = static_cast<int>((team_sum + count_ / 2) / count_);
    for (int y = top_; y < bottom_; y += team_.down) {
      for (int x = left_; x < stored_right_; x += team_.across) depth_.store(view_.at(x, y), mean);
    }
  }

 private:
  ComponentView view_;
  Depth depth_;
  Team team_;
  int left_, top_, right_, bottom_, stored_right_, count_;
};

struct PixelateStage : Stage<kThreads> {
  __device__ static void run(GridLayer layer, const Job& job, const Team& team) {
    __shared__ uint64_t warp_totals[kThreads / kWarpSize];
    const Rectangle& area = job.areas[blockIdx.y];
    const int first_block = static_cast<int>(blockIdx.x) * (kThreads / team.size());
    if (first_block >= blocks_in(job, area)) return;
    const auto thread = static_cast<int>(threadIdx.x);
    const Share share(job, job.parts[layer.index], area, first_block + thread / team.size(), team,
                      thread % team.size());
    uint64_t sum = share.sum();
    if (team.size() == kWarpSize) sum = __shfl_sync(kWholeWarp, warp_inclusive_sum(sum), kWarpSize - 1);
    if (team.size() == kThreads) sum = block_sum(sum, warp_totals).total;
    share.write_mean(sum);
  }
};

Team team_for(const Job& job) {
  constexpr int kMostForAThread = 16, kMostForAWarp = 1024;
  const int pixels = job.block_width * job.block_height;
  const int size = pixels <= kMostForAThread ? 1 : (pixels <= kMostForAWarp ? kWarpSize : kThreads);
  const int across = std::min<int>(size, std::bit_floor<unsigned>(job.block_width));
  return {across, size / across};
}

void run_on_host(const Job& job, const Rectangle& area) {
  constexpr int kPixelsWorthAThread = 1 << 16;
  const int grain = divide_up(kPixelsWorthAThread, job.block_width * job.block_height);
  parallel_for(blocks_in(job, area), grain, [&](int begin, int end) {
    for (int part = 0; part < job.part_count; ++part) {
      for (int block = begin; block < end; ++block) {
        const Share share(job, job.parts[part], area, block, {}, 0);
        share.write_mean(share.sum());
      }
    }
  });
}

void run(const Job& job, Stream& stream) {
  const std::span areas(job.areas, job.area_count);
  if (!stream.on_gpu()) {
    for (const Rectangle& area : areas) run_on_host(job, area);
    return;
  }
  int blocks = 0;
  for (const Rectangle& area : areas) blocks = std::max(blocks, blocks_in(job, area));
  const Team team = team_for(job);
  launch(stream, kernel_of<PixelateStage>(),
         {dim3(divide_up(blocks, kThreads / team.size()), job.area_count, job.part_count), kThreads}, job,
         team);
}

bool overlap(const Rectangle& a, const Rectangle& b) {
  return a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
}

}  // namespace

void pixelate(const ImageView& image, std::span<const Rectangle> areas, int block_width, int block_height,
              Stream& stream) {
  const FormatInfo& info = image.info();
  Job job{{}, {}, info.component_count, 0, info.depth, block_width, block_height};
  for (int index = 0; index < job.part_count; ++index) {
    const ComponentInfo& part = info.components[index];
    job.parts[index] = {image.subsampled_component(index),
                        static_cast<int>(image.row_bytes(part.plane) / part.step)};
  }
  for (const Rectangle& area : areas) {
    const auto meets = [&](const Rectangle& other) { return overlap(area, other); };
    if (job.area_count == kMostAreas || std::any_of(job.areas, job.areas + job.area_count, meets)) {
      run(job, stream);
      job.area_count = 0;
    }
    job.areas[job.area_count++] = area;
  }
  if (job.area_count > 0) run(job, stream);
}

}  // namespace cudaimage
