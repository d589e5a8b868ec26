kernel_modules += {
  'jpeg-encode': {
    'host': files(
      'coding_tables.cpp',
      'convert.cpp',
      'encode.cpp',
      'gpu_coder.cpp',
      'libjpeg_coder.cpp',
      'segments.cpp',
    ),
    'cuda': files('coefficients.cu', 'convert.cu', 'count_symbols.cu', 'fit_tables.cu', 'scan.cu'),
    'uses': ['jpeg'],
  },
}
