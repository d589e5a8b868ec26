kernel_modules += {
  'runtime': {
    'host': files('buffer.cpp', 'launch.cpp', 'parallel.cpp', 'stream.cpp', 'uncached_copy.cpp'),
    'cuda': files('probe.cu'),
    'uses': ['core'],
  },
}
