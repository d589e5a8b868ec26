kernel_modules += {
  'median': {
    'host': files(
      'cpu/median.cpp',
      'median.cpp',
    ),
    'simd': files('cpu/histogram.cpp', 'cpu/network.cpp', 'cpu/replace.cpp'),
    'cuda': files(
      'cuda/3x3.cu',
      'cuda/histogram.cu',
      'cuda/network.cu',
      'cuda/ranks.cu',
      'cuda/replace.cu',
    ),
    'uses': ['runtime'],
  },
}
