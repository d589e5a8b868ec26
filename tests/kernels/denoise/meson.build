kernel_tests += {'denoise': {'sources': files('denoise_test.cpp'), 'modules': ['denoise']}}
