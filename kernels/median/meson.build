kernel_modules += {
  'median': {
    'host': files('cpu.cpp', 'cpu_histogram.cpp', 'cpu_network.cpp', 'median.cpp'),
    'cuda': files('cuda_3x3.cu', 'cuda_histogram.cu', 'cuda_network.cu', 'cuda_ranks.cu'),
    'uses': ['core'],
  },
}
