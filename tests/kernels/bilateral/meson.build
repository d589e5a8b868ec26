kernel_tests += {
  'bilateral': {'sources': files('bilateral_test.cpp', 'joint_bilateral_test.cpp'), 'modules': ['bilateral']},
}
