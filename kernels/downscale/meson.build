kernel_modules += {
  'downscale': {
    'host': files(
      'cpu/scaler.cpp',
      'cuda/tables.cpp',
      'cuda/weight_matrix.cpp',
      'downscale.cpp',
      'plan.cpp',
      'taps.cpp',
    ),
    'simd': files('cpu/alpha.cpp', 'cpu/halve.cpp', 'cpu/passes.cpp', 'cpu/turn.cpp'),
    'cuda': files(
      'cuda/alpha.cu',
      'cuda/filter.cu',
      'cuda/halve.cu',
      'cuda/halve_with_alpha.cu',
      'cuda/long_sum.cu',
      'cuda/nearest.cu',
      'cuda/strip_filter.cu',
      'cuda/tiled_sum.cu',
      'cuda/turn.cu',
    ),
    'uses': ['color'],
  },
}
