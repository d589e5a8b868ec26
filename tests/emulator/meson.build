# The kernel modules once more, with their CUDA files compiled as C++ and everything under sanitizers.
emulated_deps = {}
if host_machine.cpu_family() != 'x86_64' or get_option('b_sanitize').contains('thread')
  subdir_done()
endif

sanitizer_args = ['-fsanitize=address,undefined', '-fno-sanitize-recover=all']
sanitizers_dep = declare_dependency(compile_args: sanitizer_args + ['-g1'], link_args: sanitizer_args)
emulator_dep = declare_dependency(
  link_with: static_library(
    'emulator',
    'runtime.cpp',
    'scheduler.cpp',
    include_directories: project_root,
    dependencies: cuda_headers_dep,
  ),
  link_args: sanitizer_args,
  dependencies: cuda_headers_dep,
)

cuda_as_cpp = generator(
  find_program('sh'),
  output: '@PLAINNAME@.cpp',
  arguments: ['-c', 'sed "s|%SOURCE%|$(realpath "$1")|" "$0" >"$2"', meson.current_source_dir() / 'as_cpp.cpp.in', '@INPUT@', '@OUTPUT@'],
)

foreach name, module : kernel_modules
  uses = [emulator_dep, jpeg_dep]
  foreach other : module.get('uses', []) + (name == 'core' ? [] : ['core'])
    uses += emulated_deps[other]
  endforeach
  library = static_library(
    name + '-emulated',
    module['host'],
    module['cuda'].length() > 0 ? cuda_as_cpp.process(module['cuda']) : [],
    include_directories: project_root,
    dependencies: uses + sanitizers_dep,
    override_options: ['optimization=1'],
  )
  emulated_deps += {name: declare_dependency(link_with: library, dependencies: uses)}
endforeach
