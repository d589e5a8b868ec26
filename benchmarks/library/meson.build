bench_sections += {'library': {'sources': files('library_rows.cpp'), 'dependencies': kernel_deps['api']}}
