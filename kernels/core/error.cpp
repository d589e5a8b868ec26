#include "kernels/core/error.hpp"

#include <string>

namespace cudaimage {

CudaError::CudaError(cudaError_t code, const char* call)
    : std::runtime_error(std::string(call) + " failed: " + cudaGetErrorString(code)), code_(code) {}

}  // namespace cudaimage
