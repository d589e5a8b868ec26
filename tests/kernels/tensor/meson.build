kernel_tests += {'tensor': {'sources': files('../decode/files.cpp', 'tensor_test.cpp'), 'modules': ['tensor']}}
