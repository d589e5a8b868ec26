kernel_modules += {
  'mask': {
    'host': files('mask.cpp'),
    'cuda': files('cuda/pixelate.cu'),
    'uses': ['color'],
  },
}
