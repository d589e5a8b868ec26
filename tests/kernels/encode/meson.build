kernel_tests += {'encode': {'sources': files('encode_test.cpp', 'metadata_test.cpp'), 'modules': ['jpeg-encode']}}
