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
    'cuda': files(
      'cuda/filter.cu',
      'cuda/halve.cu',
      'cuda/long_sum.cu',
      'cuda/nearest.cu',
      'cuda/tiled_sum.cu',
    ),
    'uses': ['color'],
  },
}
