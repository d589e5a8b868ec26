// The decoder's kernels, in the emulator, must give the CPU backend's pixels and report for any file.
#include "tests/fuzz/fuzz.hpp"
#include "tests/kernels/decode/backends_agree.hpp"

using namespace cudaimage;

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  constexpr uint64_t kMaxPixels = 128 * 128;
  constexpr size_t kTurns = 8;
  static Workspace emulated(Backend::Cuda), on_cpu(Backend::Cpu);
  const Format format = kDecoderFormats[size % kDecoderFormats.size()];
  const size_t turn = size / kDecoderFormats.size() % (2 * kTurns);
  const auto orientation = turn < kTurns ? static_cast<Orientation>(turn + 1) : Orientation::Upright;
  const test::Agreement result =
      test::compare_backends({data, size}, format, emulated, on_cpu, kMaxPixels, orientation);
  test::require(result.disagreement.empty(), result.disagreement.c_str());
  return 0;
}
