kernel_modules += {
  'denoise': {
    'host': files('cpu/stages.cpp', 'denoise.cpp'),
    'cuda': files('cuda/stages.cu'),
    'uses': ['bilateral'],
  },
}
