#pragma once

#include <nanobind/nanobind.h>

#include "kernels/tensor/tensor.hpp"
#include "python/src/gpu.hpp"

namespace cudaimage::python {

// A batch whose work is done.
struct Tensor {
  tensor::Settings settings;
  Gpu gpu;
  PooledBuffer values;
  std::vector<tensor::SlotReport> reports;
};

void bind_tensor(nanobind::module_& module);

}  // namespace cudaimage::python
