// Shows whether an nvcc can work with a host compiler: it fails on C and C++ libraries newer than it knows.
#include <algorithm>
#include <cmath>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

__global__ void trial(float* value) { *value = sqrtf(*value); }
