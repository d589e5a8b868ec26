subdir('core')
subdir('median')
subdir('bilateral')
subdir('denoise')
subdir('downscale')
subdir('mask')
subdir('motion')
subdir('framer')
subdir('decode')
subdir('encode')

each_instruction_set = static_library(
  'each-instruction-set',
  'each_instruction_set.cpp',
  dependencies: [gtest_dep, highway_dep, test_support_dep],
  override_options: ['optimization=1'],
)

foreach name, suite : kernel_tests
  cases = static_library(
    name + '-cases',
    suite['sources'],
    dependencies: [gtest_dep, test_support_dep],
    override_options: ['optimization=1'],
  )
  native = []
  emulated = []
  foreach module : suite['modules']
    native += kernel_deps[module]
    emulated += emulated_deps.get(module, [])
  endforeach

  # The engine has no loops over pixels of its own.
  whole = [cases] + (name == 'engine' ? [] : [each_instruction_set])
  program = executable(name + '-test', link_whole: whole, dependencies: [gtest_dep, test_support_dep, native])
  test(name, program, suite: 'kernels', protocol: 'gtest', timeout: 600)

  if emulated.length() > 0
    program = executable(name + '-emulated-test', link_whole: whole, dependencies: [gtest_dep, test_support_dep, emulated])
    test(name + '-emulated', program, env: {'GST_CUDAIMAGE_BACKEND': 'cuda'}, suite: 'emulated', protocol: 'gtest', timeout: 600)
  endif
endforeach
