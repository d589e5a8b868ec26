kernel_modules += {
  'color': {
    'host': files('convert.cpp'),
    'cuda': files('cuda/bars.cu', 'cuda/convert.cu', 'cuda/from_planes.cu', 'cuda/to_planes.cu'),
    'uses': ['runtime'],
  },
}
