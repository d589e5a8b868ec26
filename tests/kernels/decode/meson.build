kernel_tests += {'decode': {'sources': files('corpus_test.cpp'), 'modules': ['jpeg-decode']}}
