kernel_modules += {
  'runtime': {
    'host': files(
      'buffer.cpp',
      'context.cpp',
      'cores.cpp',
      'fence.cpp',
      'graph_cache.cpp',
      'kernel_call.cpp',
      'launch_queue.cpp',
      'parallel.cpp',
      'pool.cpp',
      'stream.cpp',
      'thread_pool.cpp',
      'uncached_copy.cpp',
    ),
    'cuda': files('rows.cu', 'strided.cu'),
    'uses': ['core'],
  },
}
