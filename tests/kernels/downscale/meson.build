kernel_tests += {
  'downscale': {
    'sources': files('alpha_test.cpp', 'convert_test.cpp', 'downscale_test.cpp', 'fields_test.cpp', 'turn_test.cpp'),
    'modules': ['downscale'],
  },
}
