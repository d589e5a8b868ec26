subdir('support')

gtest_dep = dependency('gtest', main: true, required: get_option('tests'))
if not gtest_dep.found()
  subdir_done()
endif

subdir('emulator')
subdir('kernels')
subdir('elements')
subdir('python')
