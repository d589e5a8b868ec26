pipeline_deps = [gst_deps, dependency('gstreamer-app-1.0', include_type: 'system'), test_support_dep, kernel_deps['core']]
pipeline_dep = declare_dependency(
  link_with: static_library(
    'pipeline',
    'pipeline.cpp',
    dependencies: pipeline_deps,
    override_options: ['optimization=1'],
    build_by_default: false,
  ),
  dependencies: pipeline_deps,
)
if not gtest_dep.found()
  subdir_done()  # the benchmark needs only the above
endif

plugin_variables = {'GST_PLUGIN_PATH': plugin_build_dir, 'GST_REGISTRY': meson.current_build_dir() / 'registry.bin'}
plugin_env = environment(plugin_variables)

element_tests = files(
  'bilateral_test.cpp',
  'cuda_interop_test.cpp',
  'decoder_faults_test.cpp',
  'decoder_test.cpp',
  'downscale_test.cpp',
  'encoder_test.cpp',
  'hand_over_test.cpp',
  'joint_bilateral_test.cpp',
  'joint_pairing_test.cpp',
  'main.cpp',
  'median_test.cpp',
  'negotiation_test.cpp',
  'streaming_test.cpp',
)

test(
  'elements',
  executable('elements-test', element_tests, dependencies: [gtest_dep, pipeline_dep], override_options: ['optimization=0']),
  env: plugin_env,
  depends: plugin,
  suite: 'elements',
  protocol: 'gtest',
  timeout: 600,
)

if get_option('b_sanitize').contains('thread')
  executable(
    'threads-test',
    'glib_locks.cpp',
    'hand_over_test.cpp',
    'joint_pairing_test.cpp',
    'main.cpp',
    'streaming_test.cpp',
    dependencies: [gtest_dep, pipeline_dep],
    export_dynamic: true,
    override_options: ['optimization=0'],
  )
endif
