shared_module(
  'tuning',
  ['encode.cpp', 'ssimulacra2.cpp'],
  cpp_args: ['-march=native', '-fassociative-math', '-fno-signed-zeros', '-fno-trapping-math'],
  dependencies: kernel_deps['jpeg-encode'],
  build_by_default: false,
)
