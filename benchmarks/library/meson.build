bench_sections += {'library': {'sources': files('cpu_rows.cpp', 'library_rows.cpp'), 'dependencies': kernel_deps['api']}}
