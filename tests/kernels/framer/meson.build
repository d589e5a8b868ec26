kernel_tests += {'framer': {'sources': files('framer_test.cpp'), 'modules': ['jpeg']}}
