kernel_modules += {
  'color': {
    'host': files('convert.cpp'),
    'cuda': files('bars.cu', 'convert.cu'),
    'uses': ['core'],
  },
}
