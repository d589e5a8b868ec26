kernel_modules += {
  'jpeg': {
    'host': files(
      'libjpeg.cpp',
      'syntax/annotations.cpp',
      'syntax/coding_state.cpp',
      'syntax/companions.cpp',
      'syntax/embedded.cpp',
      'syntax/exif.cpp',
      'syntax/framer.cpp',
      'syntax/framer_buffers.cpp',
      'syntax/header.cpp',
      'syntax/iptc.cpp',
      'syntax/mender.cpp',
      'syntax/segment_reader.cpp',
      'syntax/sequence.cpp',
      'syntax/tables.cpp',
      'syntax/tiff.cpp',
    ),
    'simd': files('syntax/marker_search.cpp'),
    'cuda': [],
    'uses': ['color'],
  },
}
subdir('decode')
subdir('encode')
subdir('previews')
