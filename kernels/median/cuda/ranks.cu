// Large windows in 16 bits, where a histogram for each window would not fit. Three stages work on tiles:
//
// 1. Sort a tile's samples, and cut the sorted list into 256 buckets of one size.
// 2. Slide the 8-bit histogram over the samples' bucket numbers. That gives the bucket of each median, and
//    how many of the window's samples come before it there.
// 3. Walk that bucket, counting the samples that lie in the window.
//
// A bucket holds at most 256 samples whatever their values, so no picture is a bad case.
#include "kernels/median/cuda/sliding_histogram.cuh"
#include "kernels/runtime/kernel.cuh"

namespace cudaimage {
namespace {

constexpr int kTileSide = 128;
constexpr int kBuckets = 256;
constexpr int kDigits = 256;
constexpr int kSortWarps = 32;
constexpr int kSortThreads = kSortWarps * kWarpSize;
constexpr int kWalkWidth = 16, kWalkHeight = 16;  // of a block
constexpr size_t kMostScratchBytes = size_t{64} << 20;

// From the top: a sample's value, and a byte each for its row and its column in the tile with its margins.
using Entry = uint32_t;
static_assert(kTileSide + 2 * kMaxMedianRadius <= 256);
constexpr int kValueShift = 16;
constexpr int kEntriesPerLoad = sizeof(uint4) / sizeof(Entry);

CUDAIMAGE_HOST_DEVICE int entry_row(Entry entry) { return static_cast<int>(entry >> 8 & 0xff); }
CUDAIMAGE_HOST_DEVICE int entry_column(Entry entry) { return static_cast<int>(entry & 0xff); }

CUDAIMAGE_HOST_DEVICE int bucket_size_for(int entries) {
  return round_up(divide_up(entries, kBuckets), kEntriesPerLoad);
}

struct Tile {
  Rectangle area;
  int width, height;  // with the margins that its windows reach
  int bucket_size;
  Entry* sorted;
  Entry* spare;  // for the sort; after it, the bucket numbers as an 8-bit picture

  __device__ ComponentView buckets() const {
    return {reinterpret_cast<uint8_t*>(spare), width, 1, width, height};
  }
};

// The tiles that share the scratch memory at one time. blockIdx.z counts them.
struct Batch {
  MedianJob job;
  int first_tile, tiles_across;
  Entry* lists;
  int list_length;

  __device__ Tile tile() const {
    const unsigned index = first_tile + blockIdx.z;
    const Rectangle area =
        tile_area(job.channels[0].input, index % tiles_across, index / tiles_across, kTileSide, kTileSide);
    const int width = area.width + 2 * job.radius_x;
    const int height = area.height + 2 * job.radius_y;
    Entry* sorted = lists + size_t{2} * blockIdx.z * list_length;
    return {area, width, height, bucket_size_for(width * height), sorted, sorted + list_length};
  }
};

__device__ void gather_entries(const MedianJob& job, const Tile& tile) {
  const MedianChannel& channel = job.channels[0];
  for (int index = static_cast<int>(threadIdx.x); index < tile.width * tile.height; index += kSortThreads) {
    const int column = index % tile.width;
    const int row = index / tile.width;
    const int x = border_position(tile.area.x - job.radius_x + column, channel.input.width, job.border);
    const int y = border_position(tile.area.y - job.radius_y + row, channel.input.height, job.border);
    tile.sorted[index] = channel.read<uint16_t>(x, y) << kValueShift | row << 8 | column;
  }
}

// Turns each warp's count of each digit into the place of its first such entry.
__device__ void counts_to_places(int (&counts)[kSortWarps][kDigits]) {
  __shared__ int warp_totals[kSortWarps];
  const unsigned digit = threadIdx.x;
  int total = 0;
  for (int warp = 0; warp < kSortWarps && digit < kDigits; ++warp) total += counts[warp][digit];
  int place = block_sum(total, warp_totals).before;
  for (int warp = 0; warp < kSortWarps && digit < kDigits; ++warp) {
    const int count = counts[warp][digit];
    counts[warp][digit] = place;
    place += count;
  }
}

// One stable pass of a radix sort. Each warp takes a stretch of the list.
__device__ void sort_by_digit(const Entry* from, Entry* to, int length, int shift) {
  __shared__ int places[kSortWarps][kDigits];
  const int lane = static_cast<int>(threadIdx.x % kWarpSize);
  const int warp = static_cast<int>(threadIdx.x / kWarpSize);
  const int stretch = round_up(divide_up(length, kSortWarps), kWarpSize);
  const int begin = warp * stretch;
  const int end = min(begin + stretch, length);
  const auto digit_of = [&](Entry entry) { return entry >> shift & (kDigits - 1); };

  for (int digit = lane; digit < kDigits; digit += kWarpSize) places[warp][digit] = 0;
  __syncthreads();
  for (int index = begin + lane; index < end; index += kWarpSize)
    atomicAdd(&places[warp][digit_of(from[index])], 1);
  __syncthreads();
  counts_to_places(places);
  __syncthreads();

  for (int index = begin + lane; index - lane < end; index += kWarpSize) {
    const bool present = index < end;
    const Entry entry = present ? from[index] : 0;
    const unsigned alike = __match_any_sync(kWholeWarp, present ? digit_of(entry) : kDigits);
    const int leader = __ffs(alike) - 1;
    const int first =
        present && lane == leader ? atomicAdd(&places[warp][digit_of(entry)], __popc(alike)) : 0;
    const int place = __shfl_sync(kWholeWarp, first, leader) + __popc(alike & ((1U << lane) - 1));
    if (present) to[place] = entry;
  }
  __syncthreads();
}

struct MedianSort : Stage<kSortThreads> {
  static constexpr bool kBatches = false;

  __device__ static void run(const Batch& batch) {
    const Tile tile = batch.tile();
    const int length = tile.width * tile.height;
    gather_entries(batch.job, tile);
    sort_by_digit(tile.sorted, tile.spare, length, kValueShift);
    sort_by_digit(tile.spare, tile.sorted, length, kValueShift + 8);
    for (int index = static_cast<int>(threadIdx.x); index < length; index += kSortThreads) {
      const Entry entry = tile.sorted[index];
      *tile.buckets().at(entry_column(entry), entry_row(entry)) =
          static_cast<uint8_t>(index / tile.bucket_size);
    }
  }
};

__device__ uint16_t& output_sample(const MedianJob& job, const Tile& tile, int x, int y) {
  return *reinterpret_cast<uint16_t*>(job.channels[0].output.at(tile.area.x + x, tile.area.y + y));
}

// Leaves each median's bucket and its rank there in the two bytes of the output.
struct MedianBucket : Stage<sliding::kThreads> {
  static constexpr bool kBatches = false;

  __device__ static void run(const Batch& batch, int strip_height) {
    const MedianJob& job = batch.job;
    const Tile tile = batch.tile();
    Rectangle strip = tile_area(tile.area, blockIdx.x, blockIdx.y, sliding::kStripWidth, strip_height);
    if (strip.width <= 0 || strip.height <= 0) return;
    strip.x += job.radius_x;
    strip.y += job.radius_y;
    sliding::filter_strip(job, {tile.buckets(), {}, 0}, strip, [&](int x, int y, sliding::Selection median) {
      output_sample(job, tile, x - job.radius_x, y - job.radius_y) = median.bin << 8 | median.rank;
    });
  }
};

struct MedianWalk : Stage<kWalkWidth * kWalkHeight> {
  static constexpr bool kBatches = false;

  __device__ static void run(const Batch& batch) {
    const MedianJob& job = batch.job;
    const Tile tile = batch.tile();
    const int x = static_cast<int>(blockIdx.x * kWalkWidth + threadIdx.x);
    const int y = static_cast<int>(blockIdx.y * kWalkHeight + threadIdx.y);
    if (x >= tile.area.width || y >= tile.area.height) return;
    uint16_t& sample = output_sample(job, tile, x, y);
    const Entry* bucket = tile.sorted + (sample >> 8) * tile.bucket_size;
    int to_pass = sample & 0xff;
    int passed = 0;
    for (int index = 0; index < tile.bucket_size && to_pass >= 0; index += kEntriesPerLoad) {
      const uint4 loaded = __ldg(reinterpret_cast<const uint4*>(bucket + index));
      const Entry entries[] = {loaded.x, loaded.y, loaded.z, loaded.w};
#pragma unroll
      for (const Entry entry : entries) {
        to_pass -=
            static_cast<unsigned>(entry_column(entry) - x) < static_cast<unsigned>(job.window_width()) &&
            static_cast<unsigned>(entry_row(entry) - y) < static_cast<unsigned>(job.window_height());
        passed += to_pass >= 0;
      }
    }
    sample = bucket[passed] >> kValueShift;
  }
};

struct Lists : Scratch {
  using Scratch::Scratch;
};

void launch_batch(const Batch& batch, int tiles, Stream& stream) {
  constexpr int kStripsAcross = kTileSide / sliding::kStripWidth;
  const int strips_down = clamp(sliding::resident_blocks(stream.limits()) / (tiles * kStripsAcross), 1,
                                kTileSide / sliding::kLeastStripHeight);
  launch(stream, kernel_of<MedianSort>(), {dim3(1, 1, tiles), kSortThreads}, batch);
  launch(stream, kernel_of<MedianBucket>(), {dim3(kStripsAcross, strips_down, tiles), sliding::kThreads},
         batch, divide_up(kTileSide, strips_down));
  launch(stream, kernel_of<MedianWalk>(),
         {dim3(kTileSide / kWalkWidth, kTileSide / kWalkHeight, tiles), dim3(kWalkWidth, kWalkHeight)},
         batch);
}

}  // namespace

void launch_rank_median(const MedianJob& job, Workspace& workspace) {
  const ComponentView& input = job.channels[0].input;
  const int across = divide_up(input.width, kTileSide);
  const int tiles = across * divide_up(input.height, kTileSide);
  const int list_length = kBuckets * bucket_size_for((std::min(kTileSide, input.width) + 2 * job.radius_x) *
                                                     (std::min(kTileSide, input.height) + 2 * job.radius_y));
  const size_t tile_bytes = 2 * sizeof(Entry) * list_length;
  const int batches = divide_up(tiles, static_cast<int>(kMostScratchBytes / tile_bytes));
  const int batch_size = divide_up(tiles, batches);
  Scratch& lists = workspace.state<Lists>();
  lists.reserve(batch_size * tile_bytes);
  for (int first = 0; first < tiles; first += batch_size) {
    launch_batch({job, first, across, lists.as<Entry>(), list_length}, std::min(batch_size, tiles - first),
                 workspace.stream());
  }
}

}  // namespace cudaimage
