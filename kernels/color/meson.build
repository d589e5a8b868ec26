kernel_modules += {
  'color': {
    'host': files(
      'convert.cpp',
      'profile.cpp',
      'to_planes.cpp',
    ),
    'simd': files('cpu/convert.cpp', 'cpu/from_planes.cpp', 'cpu/to_planes.cpp'),
    'cuda': files(
      'cuda/bars.cu',
      'cuda/convert.cu',
      'cuda/each_pixel.cu',
      'cuda/from_planes.cu',
      'cuda/to_planes.cu',
    ),
    'uses': ['runtime'],
  },
}
