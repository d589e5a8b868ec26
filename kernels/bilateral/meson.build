kernel_modules += {
  'bilateral': {
    'host': files(
      'bilateral.cpp',
      'cpu/bilateral.cpp',
      'cpu/joint.cpp',
      'cpu/tables.cpp',
      'joint_bilateral.cpp',
    ),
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
