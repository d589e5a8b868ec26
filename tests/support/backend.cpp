#include "tests/support/backend.hpp"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <string_view>

#include "tests/emulator/control.hpp"

namespace cudaimage::test {

bool has_gpu() {
  int devices = 0;
  return cudaGetDeviceCount(&devices) == cudaSuccess && devices > 0;
}

Backend backend() {
  const char* variable = std::getenv("GST_CUDAIMAGE_BACKEND");
  std::string wanted = variable ? variable : "auto";
  for (char& letter : wanted) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  if (wanted == "cpu") return Backend::Cpu;
  if (has_gpu()) return Backend::Cuda;
  if (wanted == "cuda") throw std::runtime_error("GST_CUDAIMAGE_BACKEND=cuda, but there is no CUDA device");
  return Backend::Cpu;
}

bool emulated() { return emulator::counters != nullptr; }

bool on_cuda() { return backend() == Backend::Cuda; }

bool on_gpu() { return on_cuda() && !emulated(); }

bool full_size_run() { return !emulated() && rounds(100) >= 100; }

int rounds(int usual) {
  const char* percent = std::getenv("CUDAIMAGE_TEST_ROUNDS");
  return percent ? std::max(1, static_cast<int>(usual * std::stod(percent) / 100)) : usual;
}

AmpleSharedMemory::AmpleSharedMemory() {
  if (emulated()) before_ = emulator::set_most_shared_bytes(size_t{227} << 10);
}

AmpleSharedMemory::~AmpleSharedMemory() {
  if (emulated()) emulator::set_most_shared_bytes(before_);
}

}  // namespace cudaimage::test
