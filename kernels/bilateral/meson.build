kernel_modules += {
  'bilateral': {
    'host': files(
      'bilateral.cpp',
      'joint_bilateral.cpp',
    ),
    'simd': files('cpu/bilateral.cpp', 'cpu/joint.cpp', 'cpu/tables.cpp'),
    'cuda': files(
      'cuda/bilateral_strips.cu',
      'cuda/bilateral_tiles.cu',
      'cuda/deep_color.cu',
      'cuda/joint_strips.cu',
      'cuda/joint_tiles.cu',
      'cuda/table_strips.cu',
    ),
    'uses': ['color'],
  },
}
