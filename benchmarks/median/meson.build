bench_sections += {'median': {'sources': files('median_rows.cpp'), 'dependencies': kernel_deps['median']}}
