kernel_modules += {
  'tensor': {
    'host': files('cpu/resample.cpp', 'placement.cpp', 'resample.cpp', 'settings.cpp', 'tensor.cpp'),
    'cuda': files('cuda/resample.cu'),
    'uses': ['jpeg-decode'],
  },
}
