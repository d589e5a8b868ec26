kernel_modules += {
  'core': {
    'host': files('arguments.cpp', 'colorimetry.cpp', 'error.cpp', 'format.cpp', 'image.cpp'),
    'cuda': [],
    'uses': [],
  },
}
