kernel_modules += {
  'tensor': {
    'host': files('resample.cpp', 'settings.cpp'),
    'simd': files('cpu/resample.cpp'),
    'cuda': files('cuda/resample.cu'),
    'uses': ['downscale'],
  },
}
