#include "kernels/color/to_planes_cell.hpp"
#include "kernels/runtime/parallel.hpp"

namespace cudaimage::color {

void convert_on_cpu(const CellConversion& conversion) {
  constexpr int kLeastRows = 16;
  with_cell_shape(conversion, [&]<int kAcross, int kDown, bool kOnBackdrop>() {
    parallel_for(conversion.cells_down(), kLeastRows, [&](int begin, int end) {
      const CellConversion local = conversion;  // stores cannot alias a copy, so it stays in registers
      for (int cell_y = begin; cell_y < end; ++cell_y) {
        for (int cell_x = 0; cell_x < local.cells_across(); ++cell_x) {
          convert_cell<kAcross, kDown, kOnBackdrop>(local, cell_x, cell_y);
        }
      }
    });
  });
}

}  // namespace cudaimage::color
