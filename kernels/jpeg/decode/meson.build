kernel_modules += {
  'jpeg-decode': {
    'host': files(
      'annotations.cpp',
      'coding_state.cpp',
      'conversion.cpp',
      'cpu_decoder.cpp',
      'decode.cpp',
      'exif.cpp',
      'header.cpp',
      'layout.cpp',
      'libjpeg_planes.cpp',
      'planes.cpp',
      'segment_reader.cpp',
    ),
    'cuda': [],
    'uses': ['jpeg'],
  },
}
