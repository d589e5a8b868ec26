project(
  'gst-cudaimage',
  'cpp',
  # GStreamer 1.22's `gst-inspect-1.0 --exists` denies a plugin whose version is below its own.
  version: '2.0.0',
  license: 'MIT',
  meson_version: '>= 1.0',
  default_options: ['cpp_std=c++20', 'buildtype=release', 'warning_level=2'],
)

cpp = meson.get_compiler('cpp')
fs = import('fs')
project_root = include_directories('.')
jpeg_dep = dependency('libjpeg')
metadata_deps = [dependency('lcms2', include_type: 'system'), dependency('libexif', include_type: 'system')]
# Kernels read pixels through wider types, on the host too.
add_project_arguments('-fno-strict-aliasing', '-Wno-unknown-pragmas', language: 'cpp')

if get_option('python')
  python = import('python').find_installation(pure: false)
endif

subdir('kernels/toolkit')
subdir('kernels')
if get_option('python')
  subdir('python')
  subdir_done()
endif
subdir('plugin')
subdir('server')
alias_target('installed', plugin, server_programs)
subdir('examples')
subdir('tests')
subdir('benchmarks')
