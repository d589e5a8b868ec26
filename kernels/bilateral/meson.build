kernel_modules += {
  'bilateral': {
    'host': files('bilateral.cpp', 'bilateral_cpu.cpp', 'joint_bilateral.cpp', 'joint_cpu.cpp'),
    'cuda': files('bilateral_strips.cu', 'bilateral_tiles.cu', 'joint_tiles.cu'),
  },
}
