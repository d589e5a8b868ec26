gtest_dep = dependency('gtest', main: true, required: get_option('tests'))

subdir('support')
if gtest_dep.found()
  subdir('emulator')
endif
subdir('elements')
if gtest_dep.found()
  subdir('kernels')
  subdir('fuzz')
  subdir('endurance')
  subdir('python')
endif
