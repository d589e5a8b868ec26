// What Highway's dispatch needs of its library, which the package does not link: that would load the system's
// C++ runtime ahead of PyTorch's, and conda-forge's build is too new for a manylinux wheel.
#include <hwy/targets.h>
#include <sys/auxv.h>

namespace hwy {

int64_t SupportedTargets() {
#if HWY_ARCH_X86
  const bool sse4 =
      __builtin_cpu_supports("sse4.2") && __builtin_cpu_supports("aes") && __builtin_cpu_supports("pclmul");
  const bool avx2 = sse4 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") &&
                    __builtin_cpu_supports("fma");
  const bool avx3 = avx2 && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                    __builtin_cpu_supports("avx512vl");
  return (avx3 ? HWY_AVX3 : 0) | (avx2 ? HWY_AVX2 : 0) | (sse4 ? HWY_SSE4 : 0) | HWY_STATIC_TARGET;
#else
  return ((getauxval(AT_HWCAP) & HWCAP_AES) != 0 ? HWY_NEON : 0) | HWY_STATIC_TARGET;
#endif
}

ChosenTarget& GetChosenTarget() {
  static ChosenTarget chosen;
  return chosen;
}

}  // namespace hwy
