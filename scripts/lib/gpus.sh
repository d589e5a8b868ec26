# What this machine's GPUs ask of a build. Sourced after packages.sh.
# shellcheck shell=bash

oldest_architecture=75

# nvidia-smi prints its own failures, such as a driver that is not loaded, in place of the values.
query_gpus() { nvidia-smi --query-gpu="$1" --format=csv,noheader 2>/dev/null | grep -E '^[0-9]+\.[0-9]' || true; }

gpu_architectures() { query_gpus compute_cap | tr -d . | sort -nu; }

driver_version() { query_gpus driver_version | sed -n '1s/\..*//p'; }

# Whether the driver runs this major version of CUDA. It does not matter without a GPU that the plugin can use.
driver_runs_cuda() {
  local newest driver
  newest=$(gpu_architectures | tail -n 1)
  driver=$(driver_version)
  [ "${newest:-0}" -lt "$oldest_architecture" ] || [ "${driver:-0}" -ge $(($1 >= 13 ? 580 : 525)) ]
}

# The value of gpu_architectures for this nvcc, as in 86,90. Without a GPU it is empty: all common cards.
local_architectures() {
  local known card nearest chosen=()
  known=$("$1" --list-gpu-code | sed -n 's/^sm_\([0-9]*\)$/\1/p' | sort -n)
  for card in $(gpu_architectures); do
    if [ "$card" -lt "$oldest_architecture" ]; then
      say "The GPU of compute capability ${card%?}.${card: -1} is older than Turing (7.5), so the build leaves it out.
The CPU backend will run in its place."
      continue
    fi
    nearest=$(awk -v card="$card" '$1 <= card { nearest = $1 } END { print nearest }' <<<"$known")
    [ "${nearest%?}" = "${card%?}" ] ||
      say "$1 is older than the GPU of compute capability ${card%?}.${card: -1}.
The driver will compile the kernels when they first run, which takes about ten seconds, once."
    chosen+=("$nearest")
  done
  if [ ${#chosen[@]} -gt 0 ]; then
    printf '%s\n' "${chosen[@]}" | uniq | paste -sd ,
  elif [ -n "${card:-}" ]; then
    echo "$oldest_architecture"
  else
    say "No GPU was found, so the build is for all common cards. -Dgpu_architectures=75 is quicker."
  fi
}
