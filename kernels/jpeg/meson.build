kernel_modules += {
  'jpeg': {'host': files('companions.cpp', 'framer.cpp', 'libjpeg.cpp', 'tables.cpp', 'tiff.cpp'), 'cuda': [], 'uses': ['core']},
}
subdir('decode')
subdir('encode')
