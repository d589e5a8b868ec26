# Like the rest of the tests' support, it links against the real or the emulated kernels/core.
harness_deps = [gst_deps, test_support_dep]
foreach library : ['allocators', 'app', 'controller']
  harness_deps += dependency(f'gstreamer-@library@-1.0', include_type: 'system')
endforeach
harness_dep = declare_dependency(
  link_with: static_library(
    'pipeline',
    'pipeline.cpp',
    dependencies: harness_deps,
    override_options: ['optimization=1'],
    build_by_default: false,
  ),
  dependencies: harness_deps,
)
pipeline_dep = declare_dependency(dependencies: [harness_dep, kernel_deps['runtime']])
if not gtest_dep.found()
  subdir_done()  # the benchmark needs only the above
endif

plugin_variables = {'GST_PLUGIN_PATH': plugin_build_dir, 'GST_REGISTRY': meson.current_build_dir() / 'registry.bin'}
plugin_env = environment(plugin_variables)

element_cases = static_library(
  'element-cases',
  'application_test.cpp',
  'bilateral_test.cpp',
  'crowd_test.cpp',
  'cuda_interop_test.cpp',
  'decoder_faults_test.cpp',
  'decoder_limits_test.cpp',
  'decoder_sources_test.cpp',
  'decoder_test.cpp',
  'deep_frames_test.cpp',
  'deferred_launches_test.cpp',
  'downscale_test.cpp',
  'encoder_test.cpp',
  'first_use_test.cpp',
  'framing_test.cpp',
  'hand_over_test.cpp',
  'interlace_test.cpp',
  'joint_bilateral_test.cpp',
  'joint_pairing_test.cpp',
  'joint_sources_test.cpp',
  'main.cpp',
  'mask_leak_test.cpp',
  'mask_test.cpp',
  'median_test.cpp',
  'motion_test.cpp',
  'moved_metas_test.cpp',
  'negotiation_test.cpp',
  'rates_test.cpp',
  'resources_test.cpp',
  'streaming_test.cpp',
  'stopping_test.cpp',
  'tensor_test.cpp',
  dependencies: [gtest_dep, harness_dep],
  override_options: ['optimization=0'],
)

test(
  'elements',
  executable('elements-test', link_whole: element_cases, dependencies: [gtest_dep, pipeline_dep]),
  env: plugin_env,
  depends: plugin,
  suite: 'elements',
  protocol: 'gtest',
  timeout: 600,
)

if is_variable('emulated_plugin')
  # The registry's scanner has no sanitizer runtime, and the leaks tracer looks for GStreamer's leaks.
  emulated_variables = {
    'GST_CUDAIMAGE_BACKEND': 'cuda',
    'GST_PLUGIN_PATH': emulated_plugin_dir,
    'GST_REGISTRY': meson.current_build_dir() / 'emulated-registry.bin',
    'GST_REGISTRY_FORK': 'no',
    'ASAN_OPTIONS': 'detect_leaks=0',
  }
  test(
    'elements-emulated',
    executable(
      'elements-emulated-test',
      link_whole: [element_cases, glib_locks],
      dependencies: [gtest_dep, harness_dep, emulated_deps['runtime']],
      export_dynamic: true,
    ),
    env: emulated_variables,
    depends: emulated_plugin,
    suite: 'emulated',
    protocol: 'gtest',
    timeout: 900,
  )
endif
