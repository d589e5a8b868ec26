kernel_tests += {
  'engine': {
    'sources': files(
      '../kernels/decode/files.cpp',
      'arrays_test.cpp',
      'calls_test.cpp',
      'codec_test.cpp',
      'filters_test.cpp',
      'job_queue_test.cpp',
      'motion_test.cpp',
      'polygon_test.cpp',
      'scheduler_test.cpp',
      'tensor_test.cpp',
      'threads_test.cpp',
    ),
    'modules': ['api'],
  },
}
