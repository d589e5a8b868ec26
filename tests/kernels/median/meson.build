kernel_tests += {'median': {'sources': files('median_test.cpp'), 'modules': ['median']}}
