gtest_dep = dependency('gtest', main: true, required: get_option('tests'))

subdir('support')
if gtest_dep.found()
  subdir('emulator')
endif
subdir('elements')
if gtest_dep.found()
  # Each folder adds an entry: {'sources': test files, 'modules': the modules under test}.
  kernel_tests = {}
  subdir('engine')
  subdir('kernels')
  subdir('fuzz')
  subdir('endurance')
  subdir('python')
endif
