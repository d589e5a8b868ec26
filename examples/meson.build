example_programs = []
if get_option('examples').disabled()
  subdir_done()
endif

# The examples use only GStreamer's interface, so each folder can be copied out as it is.
example_deps = [gst_deps, dependency('gstreamer-app-1.0', include_type: 'system'), dependency('threads')]

example_programs += executable(
  'own-kernel',
  'application/main.cpp',
  cuda_compiler.process('application/roughness.cu'),
  dependencies: [example_deps, cuda_runtime_dep],
)

soup_dep = dependency('libsoup-3.0', version: '>= 3.2', include_type: 'system', required: get_option('examples'))
if soup_dep.found()
  example_programs += executable(
    'camera-server',
    files('server/camera.cpp', 'server/main.cpp', 'server/pipeline.cpp', 'server/viewers.cpp', 'server/web.cpp'),
    dependencies: [example_deps, soup_dep],
    override_options: ['optimization=1'],
  )
endif
