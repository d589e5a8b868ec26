bench_sections += {
  'encode': {'sources': files('encode_rows.cpp'), 'dependencies': kernel_deps['jpeg-encode']},
}
