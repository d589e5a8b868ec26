# Finds a CUDA compiler that works on this system, or installs one. Sourced after packages.sh.
# shellcheck shell=bash
. scripts/lib/gpus.sh

# 13.2 is the first that works with glibc 2.43. NVIDIA's packages on PyPI need no root, and have no nvcc 12.
pypi_toolkit='cuda-toolkit[nvcc,cudart,cccl,crt,nvvm,nvtx]==13.2.*'

toolkit_advice="NVIDIA's toolkits are at https://developer.nvidia.com/cuda-downloads. Name one that is not
in /usr/local by its compiler: CUDACXX=/path/to/bin/nvcc scripts/build"

nvcc_version() { "$1" --version 2>/dev/null | sed -n 's/.*release \([0-9]*\.[0-9]*\).*/\1/p' || true; }

driver_runs_nvcc() { driver_runs_cuda "$(nvcc_version "$1" | cut -d . -f 1)"; }

# One a line, the preferred first.
installed_nvccs() {
  local nvcc
  { command -v nvcc; printf '%s\n' /usr/local/cuda/bin/nvcc; printf '%s\n' /usr/local/cuda-*/bin/nvcc | sort -rV; } |
    while read -r nvcc; do
      if [ -x "$nvcc" ]; then printf '%s\t%s\n' "$(realpath "$nvcc")" "$nvcc"; fi
    done | awk -F '\t' '!seen[$1]++ { print $2 }'
}

# Installs the newest GCC of the distribution that nvcc accepts, given nvcc's refusal of another.
install_accepted_gcc() {
  local version
  [[ $1 =~ versions\ later\ than\ ([0-9]+) ]] && command -v apt-get >/dev/null || return
  for ((version = BASH_REMATCH[1]; version >= 11; version--)); do
    if is_installable "g++-$version"; then
      install_packages "g++-$version"
      return
    fi
  done
  return 1
}

# Whether this nvcc compiles here, with an older GCC if need be. Says why not.
nvcc_works() {
  local version result
  version=$(nvcc_version "$1")
  if [ -z "$version" ] || [ "${version%.*}" -lt 12 ]; then
    say "$1 is not nvcc 12 or later."
    return 1
  fi
  local trial=(scripts/lib/find-host-compiler.sh "$1" "$(default_compiler)")
  if result=$("${trial[@]}") || { install_accepted_gcc "$result" && result=$("${trial[@]}"); }; then
    say "Using nvcc $version ($1) with $result"
  else
    say "nvcc $version ($1) fails on this system $result"
    return 1
  fi
}

# The last word, as in "ccache g++", is the compiler.
default_compiler() { awk '{ print $NF }' <<<"${CXX:-c++}"; }

# Prints the path of nvcc: CUDACXX, an installed one that works, or one from PyPI.
find_nvcc() {
  local nvcc folder installed suited=() too_new=()
  if [ -n "${CUDACXX:-}" ]; then
    nvcc_works "$CUDACXX" || fail "The CUDA compiler that was named cannot be used. Name another, or none."
    command -v "$CUDACXX"
    return
  fi
  mapfile -t installed < <(installed_nvccs)
  for nvcc in "${installed[@]}"; do
    if driver_runs_nvcc "$nvcc"; then suited+=("$nvcc"); else too_new+=("$nvcc"); fi
  done
  for nvcc in "${suited[@]}" "${too_new[@]}"; do
    if nvcc_works "$nvcc"; then
      echo "$nvcc"
      return
    fi
  done
  folder=$(python_environment cuda "$pypi_toolkit") ||
    fail "No CUDA compiler works here, and installing one failed. $toolkit_advice"
  nvcc=$(find "$folder" -path '*/bin/nvcc' -print -quit)
  nvcc_works "$nvcc" || fail "No CUDA compiler works here. $toolkit_advice"
  echo "$nvcc"
}

warn_of_old_driver() {
  driver_runs_nvcc "$1" ||
    say "Driver $(driver_version) is too old for CUDA $(nvcc_version "$1"), so the CPU backend will run. To use the GPU, install
driver 580 or later. Or, with driver 525 or later, install CUDA 12 (nvidia-cuda-toolkit on Debian 13 and
Ubuntu 24.04), delete the build folder and build again.
$toolkit_advice"
}
