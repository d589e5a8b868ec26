kernel_modules += {
  'median': {
    'host': files('cpu.cpp', 'cpu_histogram.cpp', 'cpu_network.cpp', 'median.cpp'),
    'cuda': [],
  },
}
