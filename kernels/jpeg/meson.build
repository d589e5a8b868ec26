kernel_modules += {'jpeg': {'host': files('libjpeg.cpp', 'tables.cpp'), 'cuda': []}}
subdir('decode')
subdir('encode')
