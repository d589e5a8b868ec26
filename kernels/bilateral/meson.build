kernel_modules += {
  'bilateral': {
    'host': files(
      'bilateral.cpp',
      'bilateral_cpu.cpp',
      'bilateral_cpu_tables.cpp',
      'joint_bilateral.cpp',
      'joint_cpu.cpp',
    ),
    'cuda': files('bilateral_strips.cu', 'bilateral_tiles.cu', 'joint_strips.cu', 'joint_tiles.cu'),
    'uses': ['core'],
  },
}
