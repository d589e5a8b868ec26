kernel_modules += {
  'engine': {
    'host': files(
      'geometry/augmentation.cpp',
      'geometry/mapping.cpp',
      'geometry/placement.cpp',
      'geometry/polygon.cpp',
      'geometry/regions.cpp',
      'geometry/sizing.cpp',
      'operations/filters.cpp',
      'operations/motion_watch.cpp',
      'operations/profile_cache.cpp',
      'operations/quality_search.cpp',
      'operations/rate_control.cpp',
      'operations/tensor_slots.cpp',
      'operations/written_metadata.cpp',
      'operations/xmp.cpp',
      'operations/xmp_tree.cpp',
      'runtime/activity.cpp',
      'runtime/quarantine.cpp',
      'runtime/scheduler.cpp',
      'runtime/shared_device.cpp',
      'runtime/stream_pool.cpp',
    ),
    'cuda': [],
    'uses': ['median', 'denoise', 'downscale', 'mask', 'motion', 'jpeg-decode', 'jpeg-encode', 'jpeg-previews', 'tensor'],
  },
  'api': {
    'host': files(
      'api/arrays.cpp',
      'api/client.cpp',
      'api/decode.cpp',
      'api/device.cpp',
      'api/encode.cpp',
      'api/files.cpp',
      'api/filters.cpp',
      'api/image_call.cpp',
      'api/motion.cpp',
      'api/resize.cpp',
      'api/results.cpp',
      'api/tensor.cpp',
    ),
    'cuda': [],
    'uses': ['engine'],
  },
  'thumbnails': {
    'host': files('thumbnails/photo_library.cpp', 'thumbnails/thumbnailer.cpp'),
    'cuda': [],
    'uses': ['api'],
  },
}

# Each module is an archive, from which the library, the plugin and the Python package take what they use.
kernel_deps = {}
archives = {}
foreach name, module : kernel_modules
  uses = [cuda_runtime_dep, jpeg_dep, highway_dep, metadata_deps]
  foreach other : module['uses']
    uses += kernel_deps[other]
  endforeach
  simd = []
  if 'simd' in module
    simd = static_library(
      name + '-simd',
      module['simd'],
      cpp_args: module.get('args', []),
      include_directories: project_root,
      dependencies: [cuda_headers_dep, highway_dep],
      gnu_symbol_visibility: 'inlineshidden',
      override_options: ['unity=off'],
      pic: true,
      build_by_default: false,
    )
  endif
  archive = static_library(
    name,
    module['host'],
    module['cuda'].length() > 0 ? cuda_compiler.process(module['cuda']) : [],
    link_whole: simd,
    cpp_args: module.get('args', []),
    include_directories: project_root,
    dependencies: uses,
    gnu_symbol_visibility: 'inlineshidden',
    override_options: name in ['engine', 'api', 'thumbnails'] ? host_optimization : [],
    pic: true,
    build_by_default: false,
  )
  archives += {name: archive}
  kernel_deps += {
    name: declare_dependency(link_with: archive, include_directories: project_root, dependencies: uses),
  }
endforeach

if get_option('python')
  subdir_done()
endif

# The CUDA runtime stays private, since the application may bring another version.
libcudaimage = shared_library(
  'cudaimage',
  link_whole: archives['api'],
  dependencies: kernel_deps['engine'],
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
  link_depends: 'exports.map',
  version: meson.project_version(),
  install: true,
)
library_dep = declare_dependency(link_with: libcudaimage, include_directories: include_directories('include'))
install_subdir('include/cudaimage', install_dir: get_option('includedir'))
import('pkgconfig').generate(
  name: 'cudaimage',
  description: 'JPEG coding, filters and scaling on NVIDIA GPUs',
  libraries: ['-L${libdir}', '-lcudaimage'],
)
