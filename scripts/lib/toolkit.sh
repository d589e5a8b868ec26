# Finds a CUDA compiler, or installs one. Sourced after packages.sh.
# shellcheck shell=bash

is_usable_nvcc() {
  local major
  major=$("$1" --version 2>/dev/null | sed -n 's/.*release \([0-9]*\)\..*/\1/p')
  [ "${major:-0}" -ge 12 ]
}

toolkit_instructions() {
  fail "$1
Install the CUDA Toolkit 12 or 13 from https://developer.nvidia.com/cuda-downloads (for example
'apt install cuda-toolkit-12-9' from the repository described there), then run this script again.
If it is not in /usr/local/cuda, name its compiler: CUDACXX=/path/to/bin/nvcc scripts/build"
}

# Prints the path of nvcc. NVIDIA's own packages on PyPI need no root, and are a tenth of the whole toolkit.
find_nvcc() {
  local candidate driver folder
  if [ -n "${CUDACXX:-}" ]; then
    is_usable_nvcc "$CUDACXX" || toolkit_instructions "CUDACXX=$CUDACXX is not nvcc 12 or later."
  fi
  for candidate in "${CUDACXX:-nvcc}" /usr/local/cuda/bin/nvcc; do
    if is_usable_nvcc "$candidate"; then
      command -v "$candidate"
      return
    fi
  done
  driver=$(nvidia-smi --query-gpu=driver_version --format=csv,noheader 2>/dev/null | sed -n '1s/^\([0-9]*\)\..*/\1/p') || true
  if [ "${driver:-580}" -lt 580 ]; then
    toolkit_instructions "There is no CUDA Toolkit, and driver $driver needs version 12, which this script cannot install."
  fi
  folder=$(python_environment cuda 'cuda-toolkit[nvcc,cudart,cccl,crt,nvvm,nvtx]==13.0.*') ||
    toolkit_instructions "There is no CUDA Toolkit, and installing one failed."
  find "$folder" -path '*/bin/nvcc' -print -quit
}

# The architectures of this machine's GPUs that nvcc knows, as in 86,90. Without a GPU: Turing, whose
# PTX runs on all later ones, and Hopper, which has faster code of its own.
local_architectures() {
  local known architecture found=()
  known=$("$1" --list-gpu-code)
  for architecture in $(nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | tr -d . | sort -nu); do
    if grep -qxF "sm_$architecture" <<<"$known"; then found+=("$architecture"); fi
  done
  (IFS=, && echo "${found[*]:-75,90}")
}
