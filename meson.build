project(
  'gst-cudaimage',
  'cpp',
  # GStreamer 1.22's `gst-inspect-1.0 --exists` denies a plugin whose version is below its own.
  version: '2.1.0',
  license: 'MIT',
  meson_version: '>= 1.0',
  # Most of a file's time goes into headers, so a unity build takes less than half.
  default_options: ['cpp_std=c++20', 'buildtype=release', 'warning_level=2', 'unity=on', 'unity_size=12'],
)

cpp = meson.get_compiler('cpp')
fs = import('fs')
project_root = include_directories('.', 'engine/include')
jpeg_dep = dependency('libjpeg')
# Only instruction sets whose vectors have a fixed size, and Highway's plain C++ for all other processors.
# Highway avoids that before GCC 12.3, for a bug that only processors without vector registers meet.
highway_dep = declare_dependency(
  dependencies: dependency('libhwy', version: '>= 1.0.3', include_type: 'system'),
  compile_args: ['-DHWY_DISABLED_TARGETS=~(HWY_AVX3|HWY_AVX2|HWY_SSE4|HWY_NEON|HWY_EMU128)', '-DHWY_BROKEN_EMU128=0'],
)
if get_option('python')  # python/src/instruction_sets.cpp stands in for the library
  highway_dep = highway_dep.partial_dependency(compile_args: true, includes: true)
endif
metadata_deps = []
foreach name : ['lcms2', 'libexif', 'expat']
  metadata_deps += dependency(name, include_type: 'system')
endforeach

# For code that touches no pixel.
host_optimization = get_option('optimization') == '3' ? ['optimization=2'] : []
# Kernels read pixels through wider types, on the host too.
add_project_arguments('-fno-strict-aliasing', '-Wno-unknown-pragmas', language: 'cpp')

if get_option('python')
  python = import('python').find_installation(pure: false)
endif

subdir('kernels/toolkit')
subdir('kernels')
subdir('engine')
if get_option('python')
  subdir('python')
  subdir_done()
endif
subdir('plugin')
subdir('tests/sanitizer')
subdir('server')
alias_target('installed', libcudaimage, plugin, server_programs)
subdir('examples')
subdir('tests')
subdir('benchmarks')
subdir('tuning')
