kernel_tests += {
  'decode': {
    'sources': files(
      'corpus_test.cpp',
      'damage_test.cpp',
      'depth_test.cpp',
      'files.cpp',
      'formats_test.cpp',
      'header_test.cpp',
      'pixels_test.cpp',
    ),
    'modules': ['jpeg-decode'],
  },
}
