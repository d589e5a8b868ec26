bench_sections += {'denoise': {'sources': files('denoise_rows.cpp'), 'dependencies': [kernel_deps['denoise'], kernel_deps['median']]}}
