subdir('decode')
subdir('encode')
