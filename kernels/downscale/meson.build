kernel_modules += {
  'downscale': {
    'host': files('cpu.cpp', 'downscale.cpp', 'plan.cpp', 'tables.cpp', 'taps.cpp', 'weight_matrix.cpp'),
    'cuda': files('filter.cu', 'halve.cu', 'long_sum.cu', 'nearest.cu', 'tiled_sum.cu'),
    'uses': ['color'],
  },
}
