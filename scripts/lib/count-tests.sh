#!/usr/bin/env bash
# Sums up the single cases in a Meson test log, so that those that need a GPU show as skipped.
awk '
  /^\[ +OK \] .* ms\)$/ { passed++ }
  /^\[ +FAILED +\] .* ms\)$/ { failed++ }
  /^\[ +SKIPPED \] .* ms\)$/ { skipped++ }
  /^[0-9]+ (passed|failed|skipped).* in [0-9.]+s/ {
    for (i = 2; i <= NF; i++) {
      if ($i ~ /^passed/) passed += $(i - 1)
      if ($i ~ /^(failed|error)/) failed += $(i - 1)
      if ($i ~ /^skipped/) skipped += $(i - 1)
    }
  }
  /^result: +(killed|.*signal)/ { failed++ }
  END { printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped }
' "$1"
