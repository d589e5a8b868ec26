kernel_tests += {'mask': {'sources': files('mask_test.cpp'), 'modules': ['mask']}}
