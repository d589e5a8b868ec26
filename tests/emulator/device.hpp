// Lets a .cu file compile as plain C++. It is included before anything else.
#pragma once

#define CUDAIMAGE_EMULATED 1

#include <cuda_runtime.h>

#undef __shared__
#undef __launch_bounds__
#undef __grid_constant__
#undef __forceinline__
// Blocks run one at a time, so they can all use the same memory.
#define __shared__ static
#define __launch_bounds__(...)
#define __grid_constant__
#define __forceinline__ inline

#include "tests/emulator/intrinsics.hpp"
#include "tests/emulator/kernel.hpp"
#include "tests/emulator/threads.hpp"
