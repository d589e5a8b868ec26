kernel_modules += {
  'jpeg-decode': {
    'host': files(
      'annotations.cpp',
      'coding_state.cpp',
      'conversion.cpp',
      'cpu_decoder.cpp',
      'decode.cpp',
      'exif.cpp',
      'gpu_decoder.cpp',
      'header.cpp',
      'layout.cpp',
      'libjpeg_planes.cpp',
      'planes.cpp',
      'scan_checker.cpp',
      'scan_codes.cpp',
      'scan_planner.cpp',
      'segment_reader.cpp',
    ),
    'cuda': files('block_starts.cu', 'blocks.cu', 'candidates.cu', 'convert.cu', 'resolve.cu', 'unstuff.cu'),
    'uses': ['jpeg'],
  },
}
