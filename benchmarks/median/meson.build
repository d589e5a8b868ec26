bench_sections += {'median': {'sources': files('median_bench.cpp'), 'dependencies': kernel_deps['median']}}
