#pragma once

#include <nanobind/nanobind.h>

namespace cudaimage::python {

void bind_tensor(nanobind::module_& module);

}  // namespace cudaimage::python
