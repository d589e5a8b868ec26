kernel_modules += {
  'jpeg-encode': {
    'host': files(
      'cuda/coder.cpp',
      'cuda/coding_tables.cpp',
      'encode.cpp',
      'libjpeg_coder.cpp',
      'perceptual/tables.cpp',
      'planes.cpp',
      'quantization.cpp',
      'scan_script.cpp',
      'segments.cpp',
    ),
    'simd': files('perceptual/quantize.cpp'),
    'cuda': files(
      'cuda/coefficients.cu',
      'cuda/count_symbols.cu',
      'cuda/fit_tables.cu',
      'cuda/progressive.cu',
      'cuda/scan.cu',
    ),
    'uses': ['jpeg'],
  },
}
