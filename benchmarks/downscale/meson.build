bench_sections += {'downscale': {'sources': files('downscale_rows.cpp'), 'dependencies': kernel_deps['downscale']}}
