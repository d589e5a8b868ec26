kernel_tests += {'core': {'sources': files('core_test.cpp', 'cores_test.cpp', 'grid_test.cpp', 'runtime_test.cpp'), 'modules': ['runtime']}}
