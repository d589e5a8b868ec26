kernel_modules += {
  'runtime': {
    'host': files(
      'buffer.cpp',
      'launch.cpp',
      'fence.cpp',
      'parallel.cpp',
      'pool.cpp',
      'shared_launches.cpp',
      'stream.cpp',
      'timeline.cpp',
      'uncached_copy.cpp',
    ),
    'cuda': files('probe.cu'),
    'uses': ['core'],
  },
}
