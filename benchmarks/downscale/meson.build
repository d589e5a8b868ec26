bench_sections += {
  'downscale': {
    'sources': files('../../tests/kernels/downscale/reference.cpp', 'downscale_bench.cpp'),
    'dependencies': kernel_deps['downscale'],
  },
}
