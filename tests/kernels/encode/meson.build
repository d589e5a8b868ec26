kernel_tests += {
  'encode': {
    'sources': files('encode_test.cpp', 'metadata_test.cpp', 'perceptual_test.cpp', 'progressive_test.cpp'),
    'modules': ['jpeg-encode'],
  },
}
