#include "kernels/color/to_planes_cell.hpp"
#include "kernels/runtime/parallel.hpp"

namespace cudaimage::color {

void convert_on_cpu(const CellConversion& conversion) {
  constexpr int kLeastRows = 16;
  with_luma_factors(conversion.target, [&]<int kAcross, int kDown>() {
    parallel_for(conversion.cells_down(), kLeastRows, [&](int begin, int end) {
      const CellConversion local = conversion;  // stores cannot alias a copy, so it stays in registers
      for (int cell_y = begin; cell_y < end; ++cell_y) {
        for (int cell_x = 0; cell_x < local.cells_across(); ++cell_x) {
          convert_cell<kAcross, kDown>(local, cell_x, cell_y);
        }
      }
    });
  });
}

}  // namespace cudaimage::color
