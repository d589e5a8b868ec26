#!/usr/bin/env bash
# Prints a host compiler that NVCC works with: CXX, or else the newest installed GCC for the same target.
# If there is none, prints the cause and fails. Meson runs this too.
#
#   find-host-compiler.sh NVCC CXX
set -euo pipefail
nvcc=$1 preferred=$2
trial=$(dirname "$0")/../../kernels/toolkit/trial.cu
object=$(mktemp)
trap 'rm -f "$object"' EXIT

target=$(basename "$preferred" | sed -n 's/^\(.*-\)[gc]++.*/\1/p')
cause="$preferred is not installed"
for name in "$preferred" "$target"g++-{20..11}; do
  compiler=$(command -v "$name") || continue
  if log=$(LC_ALL=C "$nvcc" -std=c++20 -arch=sm_75 -ccbin="$compiler" -c "$trial" -o "$object" 2>&1); then
    echo "$compiler"
    exit
  fi
  # A refused version says less than what went wrong with a version that nvcc accepts.
  if [[ $log != *'unsupported GNU version'* || $name == "$preferred" ]]; then
    cause="with $name: $(grep -m 1 -E 'error|fatal' <<<"$log" || echo "$log")"
  fi
done
echo "$cause"
exit 1
