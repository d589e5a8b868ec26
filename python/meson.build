nanobind = fs.parent(run_command(python, '-m', 'nanobind', '--include_dir', check: true).stdout().strip())
nanobind_args = ['-isystem' + nanobind / 'include', '-isystem' + nanobind / 'ext/robin_map/include']
stable_abi = get_option('python.allow_limited_api') and python.language_version().version_compare('>= 3.12')
abi_args = stable_abi ? ['-DPy_LIMITED_API=0x030c0000'] : []
nanobind_library = static_library(
  'nanobind',
  nanobind / 'src/nb_combined.cpp',
  cpp_args: nanobind_args + abi_args,
  dependencies: python.dependency(),
  gnu_symbol_visibility: 'hidden',
  override_options: ['optimization=1', 'warning_level=0', 'werror=false'],
  pic: true,
)

gil_library = static_library(
  'gil',
  'src/gil.cpp',
  cpp_args: abi_args,
  dependencies: python.dependency(),
  gnu_symbol_visibility: 'hidden',
  include_directories: include_directories('..'),
  override_options: ['cpp_eh=none'],
  pic: true,
)

# The CUDA and C++ runtimes stay private, since PyTorch brings its own.
python.extension_module(
  '_core',
  files(
    'src/dlpack.cpp',
    'src/image_object.cpp',
    'src/instruction_sets.cpp',
    'src/module.cpp',
    'src/operations.cpp',
    'src/options.cpp',
    'src/queue.cpp',
    'src/stream_frames.cpp',
    'src/tensor_object.cpp',
    'src/thumbnails.cpp',
  ),
  cpp_args: nanobind_args + '-DCUDAIMAGE_VERSION="@0@"'.format(meson.project_version()),
  limited_api: stable_abi ? '3.12' : '',
  dependencies: kernel_deps['thumbnails'],
  link_with: [gil_library, nanobind_library],
  link_args: ['-Wl,--exclude-libs,ALL', '-static-libstdc++', '-static-libgcc'],
  override_options: ['optimization=2'],
  install: true,
  subdir: 'cudaimage',
)
install_subdir('cudaimage', install_dir: python.get_install_dir(), exclude_directories: ['__pycache__'])
