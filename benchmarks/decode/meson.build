bench_sections += {
  'decode': {'sources': files('decode_rows.cpp', 'nvjpeg_decoder.cpp'), 'dependencies': kernel_deps['jpeg-decode']},
}
