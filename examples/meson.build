example_programs = []
if get_option('examples').disabled()
  subdir_done()
endif

# The examples use only public interfaces, so each folder can be copied out as it is.
example_deps = [gst_deps, dependency('gstreamer-app-1.0', include_type: 'system'), dependency('threads')]

example_programs += executable(
  'own-kernel',
  'application/main.cpp',
  cuda_compiler.process('application/roughness.cu'),
  dependencies: [example_deps, cuda_runtime_dep],
)
example_programs += executable('thumbnail', 'library/thumbnail.cpp', dependencies: library_dep)
