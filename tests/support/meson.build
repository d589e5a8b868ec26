# Links against whichever build of kernels/core the program has: the real one or the emulated one.
test_support_dep = declare_dependency(
  link_with: static_library(
    'test-support',
    'backend.cpp',
    'deep_jpeg.cpp',
    'expected_jpeg.cpp',
    'hard_jpeg.cpp',
    'jpeg_bytes.cpp',
    'picture.cpp',
    'reference_jpeg.cpp',
    'reference_scale.cpp',
    include_directories: project_root,
    dependencies: [cuda_headers_dep, jpeg_dep],
    override_options: ['optimization=2'],
    build_by_default: false,
  ),
  include_directories: project_root,
  dependencies: [cuda_headers_dep, jpeg_dep],
)
