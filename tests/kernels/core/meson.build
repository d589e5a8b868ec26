kernel_tests += {'core': {'sources': files('core_test.cpp'), 'modules': ['runtime']}}
