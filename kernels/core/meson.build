kernel_modules += {
  'core': {
    'host': files('arguments.cpp', 'colorimetry.cpp', 'error.cpp', 'format.cpp', 'image.cpp'),
    'simd': files('grid.cpp'),
    'cuda': [],
    'uses': [],
  },
}
