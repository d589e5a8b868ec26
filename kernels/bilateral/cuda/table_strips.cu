// The bilateral filter's usual case, in four instructions for a pair of samples in place of seven.
//
// A table in shared memory gives the weight of a difference, and its product with that difference, in half
// precision. So one instruction adds to both sums of a sample. Each lane has its own copy, in its own bank.
#include "kernels/bilateral/cuda/halves.cuh"
#include "kernels/bilateral/cuda/layer_filter.cuh"
#include "kernels/runtime/kernel.cuh"

namespace cudaimage::bilateral_detail {
namespace {

constexpr int kMostDifference = 255;
constexpr int kEntryBytes = kWarpSize * sizeof(Halves);
constexpr int kTableBytes = (2 * kMostDifference + 1) * kEntryBytes;
constexpr int kResidentWarps = 16;
constexpr int kMostRadius = 4;

// The sums round to a share of how far the result lies from the centre, and that is at most about twice the
// sigma. Up to here the error stays far below one step.
constexpr double kMostSigmaColor = 32;

// The weight of a distance, for the two samples of a pair. Their differences have opposite signs.
struct SpaceWeights {
  Halves first, second;
};

class TableGrid : public StripGrid {
 public:
  explicit TableGrid(float space_scale) : StripGrid(space_scale) {
    for (int squared = 0; squared < std::ssize(weights_); ++squared) {
      const double weight = std::exp2(-double{space_scale} * space_scale * squared);
      weights_[squared] = {halves_on_host(weight, weight), halves_on_host(weight, -weight)};
    }
  }

  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): the strips take their grid by its type
  __device__ __forceinline__ SpaceWeights space_term(int dx, int dy) const {
    return weights_[dx * dx + dy * dy];
  }

 private:
  SpaceWeights weights_[kMostRadius * kMostRadius + 1];
};

// In the place of Pixels<1>.
class TablePixels {
 public:
  using Sample = int;  // the level, times kEntryBytes
  using Compact = Sample;

  // The weight, and the weighted difference.
  struct Sums : Halves {
    __device__ __forceinline__ void operator+=(const Sums& other) {
      add_products(*this, other, to_halves(1, 1));
    }
  };

  // `table` is the block's.
  __device__ __forceinline__ explicit TablePixels(const uint8_t* table) : table_(table) {}

  static __device__ __forceinline__ void fill(uint8_t* table, float color_scale) {
    for (unsigned index = threadIdx.y * kWarpSize + threadIdx.x; index < kTableBytes / sizeof(uint4);
         index += blockDim.y * kWarpSize) {
      const float difference = whole_float(index * sizeof(uint4) / kEntryBytes) - kMostDifference;
      const float weight = power_of_two(-difference * color_scale * difference * color_scale);
      const unsigned entry = to_halves(weight, weight * difference).bits;
      reinterpret_cast<uint4*>(table)[index] = {entry, entry, entry, entry};
    }
  }

  __device__ __forceinline__ Compact compact(const Levels<1>& levels) const {
    return static_cast<int>(levels.channel[0]) * kEntryBytes;
  }
  __device__ __forceinline__ Sample expand(Compact compact) const { return compact; }

  __device__ __forceinline__ void add_pair(Sums& first_sums, Sums& second_sums, Sample first, Sample second,
                                           SpaceWeights space) const {
    const Halves entry = *reinterpret_cast<const Halves*>(table_ + (second - first + own_zero_));
    add_products(first_sums, entry, space.first);
    add_products(second_sums, entry, space.second);
  }

  __device__ __forceinline__ void add_center(Sums&, Sample) const {}

  __device__ __forceinline__ unsigned result(const Sums& sums, Sample center) const {
    const float2 both = to_floats(sums);
    return rounded_bits(whole_float(center) * (1.0F / kEntryBytes) + both.y * reciprocal(both.x + 1));
  }

 private:
  const uint8_t* table_;
  int own_zero_ = kMostDifference * kEntryBytes + static_cast<int>(threadIdx.x * sizeof(Halves));
};

template <int kRadius>
using TableStrip = Strip<LayerFilter<1, TablePixels>, kRadius, TableGrid>;

template <int kRadius>
struct FilterTableStrips : Stage<kResidentWarps * kWarpSize, 1> {
  static constexpr bool kBatches = false;

  __device__ static void run(const GreyJob& job, const TableGrid& grid, unsigned strips) {
    uint8_t* table = dynamic_shared<uint8_t>();
    TablePixels::fill(table, job.color_scale);
    __syncthreads();
    const unsigned strip = threadIdx.y * gridDim.x + blockIdx.x;
    if (strip >= strips || job.sixteen_bits) return;  // the second spares each load its test
    const StripGrid::Place place = grid.place(static_cast<int>(strip));
    auto* shared = reinterpret_cast<typename TableStrip<kRadius>::Shared*>(table + kTableBytes);
    // The last lane reads past what is fetched, and must stay inside the table all the same.
    auto* own = reinterpret_cast<uint4*>(&shared[threadIdx.y]);
    for (unsigned index = threadIdx.x; index < sizeof *shared / sizeof *own; index += kWarpSize)
      own[index] = {};
    __syncwarp();
    const LayerFilter<1, TablePixels> filter(TablePixels(table), job, place.layer);
    TableStrip<kRadius>(filter, grid, shared[threadIdx.y], place.left).filter_rows(place.top);
  }
};

template <int kRadius>
constexpr size_t shared_bytes(unsigned warps) {
  return kTableBytes + warps * sizeof(typename TableStrip<kRadius>::Shared);
}

template <int kRadius>
void launch_strips(const GreyJob& job, Stream& stream) {
  TableGrid grid(job.space_scale);
  for (int index = 0; index < job.layer_count; ++index) grid.add_layer(job.layers[index].from[0]);
  const unsigned strips = grid.fit(stream, kRadius, kResidentWarps, 4).grid.x;
  const unsigned blocks = std::min<unsigned>(strips, stream.limits().multiprocessors);
  const unsigned warps = std::min<unsigned>(divide_up(strips, blocks), kResidentWarps);
  launch(stream, kernel_of<FilterTableStrips<kRadius>>(),
         {dim3(divide_up(strips, warps)), dim3(kWarpSize, warps), shared_bytes<kRadius>(warps)}, job, grid,
         strips);
}

}  // namespace

bool suits_table_strips(const GreyJob& job, const Stream& stream) {
  return !job.sixteen_bits && (job.radius == 3 || job.radius == kMostRadius) &&
         job.color_scale >= whole_number_scale(kMostSigmaColor) &&
         stream.limits().max_shared_bytes >= shared_bytes<kMostRadius>(kResidentWarps);
}

void filter_in_table_strips(const GreyJob& job, Stream& stream) {
  (job.radius == 3 ? launch_strips<3> : launch_strips<kMostRadius>)(job, stream);
}

}  // namespace cudaimage::bilateral_detail
