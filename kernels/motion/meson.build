kernel_modules += {
  'motion': {
    'host': files('patches.cpp', 'scene.cpp'),
    'simd': files('cells.cpp'),
    'cuda': files('cuda/brightness.cu'),
    'args': ['-fno-math-errno', '-fno-trapping-math'],  # so that loops with roots and comparisons vectorise
    'uses': ['runtime'],
  },
}
