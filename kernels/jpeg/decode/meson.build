kernel_modules += {
  'jpeg-decode': {
    'host': files(
      'conversion.cpp',
      'cpu/decoder.cpp',
      'cpu/scan_checker.cpp',
      'cuda/decoder.cpp',
      'cuda/scan_planner.cpp',
      'decode.cpp',
      'layout.cpp',
      'libjpeg_planes.cpp',
      'planes.cpp',
      'scan_codes.cpp',
    ),
    'cuda': files(
      'cuda/block_starts.cu',
      'cuda/blocks.cu',
      'cuda/candidates.cu',
      'cuda/resolve.cu',
      'cuda/unstuff.cu',
    ),
    'uses': ['jpeg'],
  },
}
