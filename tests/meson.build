gtest_dep = dependency('gtest', main: true, required: get_option('tests'))

subdir('support')
subdir('elements')
if gtest_dep.found()
  subdir('emulator')
  subdir('kernels')
  subdir('fuzz')
  subdir('endurance')
  subdir('python')
endif
