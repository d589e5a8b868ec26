kernel_modules += {
  'core': {
    'host': files(
      'arguments.cpp',
      'buffer.cpp',
      'colorimetry.cpp',
      'error.cpp',
      'format.cpp',
      'image.cpp',
      'launch.cpp',
      'parallel.cpp',
      'stream.cpp',
      'uncached_copy.cpp',
    ),
    'cuda': files('probe.cu'),
    'uses': [],
  },
}
