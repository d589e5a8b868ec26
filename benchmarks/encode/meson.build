bench_sections += {
  'encode': {'sources': files('encode_rows.cpp', 'nvjpeg_encoder.cpp'), 'dependencies': kernel_deps['jpeg-encode']},
}
