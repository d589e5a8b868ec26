kernel_tests += {'downscale': {'sources': files('convert_test.cpp', 'downscale_test.cpp'), 'modules': ['downscale']}}
