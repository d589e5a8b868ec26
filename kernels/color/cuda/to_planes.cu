#include "kernels/color/to_planes_cell.hpp"
#include "kernels/runtime/kernel.cuh"

namespace cudaimage::color {
namespace {

constexpr int kCellsAcrossBlock = 32;
constexpr int kCellsDownBlock = 8;

template <int kAcross, int kDown, bool kOnBackdrop>
struct ConvertCells : Stage<kCellsAcrossBlock * kCellsDownBlock> {
  __device__ static void run(const CellConversion& conversion) {
    const int cell_x = blockIdx.x * kCellsAcrossBlock + threadIdx.x;
    const int cell_y = blockIdx.y * kCellsDownBlock + threadIdx.y;
    if (cell_x >= conversion.cells_across() || cell_y >= conversion.cells_down()) return;
    convert_cell<kAcross, kDown, kOnBackdrop>(conversion, cell_x, cell_y);
  }
};

}  // namespace

void convert_on_gpu(const CellConversion& conversion, Stream& stream) {
  const LaunchShape shape{dim3(divide_up(conversion.cells_across(), kCellsAcrossBlock),
                               divide_up(conversion.cells_down(), kCellsDownBlock)),
                          dim3(kCellsAcrossBlock, kCellsDownBlock)};
  with_cell_shape(conversion, [&]<int kAcross, int kDown, bool kOnBackdrop>() {
    launch(stream, kernel_of<ConvertCells<kAcross, kDown, kOnBackdrop>>(), shape, conversion);
  });
}

}  // namespace cudaimage::color
