kernel_modules += {
  'tensor': {
    'host': files('cpu/resample.cpp', 'resample.cpp', 'settings.cpp'),
    'cuda': files('cuda/resample.cu'),
    'uses': ['downscale'],
  },
}
