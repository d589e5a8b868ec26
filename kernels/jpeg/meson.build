kernel_modules += {
  'jpeg': {'host': files('companions.cpp', 'framer.cpp', 'libjpeg.cpp', 'tables.cpp', 'tiff.cpp'), 'cuda': []},
}
subdir('decode')
subdir('encode')
