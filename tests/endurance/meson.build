test(
  'endurance',
  executable(
    'endurance-test',
    'endurance_test.cpp',
    '../elements/main.cpp',
    dependencies: [gtest_dep, pipeline_dep],
    override_options: ['optimization=1'],
  ),
  env: plugin_variables + {'CUDAIMAGE_TEST_ROUNDS': '0.2'},
  depends: plugin,
  suite: 'elements',
  protocol: 'gtest',
  is_parallel: false,  # it fills the device's memory
  timeout: 600,
)
