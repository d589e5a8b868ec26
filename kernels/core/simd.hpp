// Compiles the including file once for each instruction set, through Highway. List such a file under 'simd'
// in its module, and shape it as kernels/median/cpu/network.cpp:
//
//   #define HWY_TARGET_INCLUDE "the file's own path"
//   #include "kernels/core/simd.hpp"  // after all other headers
//   HWY_BEFORE_NAMESPACE();
//   namespace cudaimage::HWY_NAMESPACE { loops }
//   HWY_AFTER_NAMESPACE();
//   #if HWY_ONCE
//   namespace cudaimage { HWY_EXPORT(loop); callers of HWY_DYNAMIC_DISPATCH(loop) }
//   #endif
//
// The compiler vectorises plain loops in that namespace for the same instruction set, with what they inline.
// Keep vectors in plain arrays, since on Arm a std::array cannot construct them.
// Use only Highway's vectors and its dispatch: the Python package does not link its library.
// This header is read anew for each set, so it has no guard.
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

namespace cudaimage::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;
}
