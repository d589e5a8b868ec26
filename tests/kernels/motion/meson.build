kernel_tests += {'motion': {'sources': files('motion_test.cpp'), 'modules': ['motion']}}
