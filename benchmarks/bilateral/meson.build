bench_sections += {'bilateral': {'sources': files('bilateral_rows.cpp'), 'dependencies': kernel_deps['bilateral']}}
