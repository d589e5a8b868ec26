# The kernel modules and the plugin once more, with the CUDA files compiled as C++, behind a stand-in libcuda.
emulated_deps = {}
if host_machine.cpu_family() != 'x86_64'
  subdir_done()
endif

# ThreadSanitizer excludes the others, and cannot follow a kernel's threads from stack to stack.
checks_threads = get_option('b_sanitize').contains('thread')
sanitizer_args = checks_threads ? [] : ['-fsanitize=address,undefined', '-fno-sanitize-recover=all']
sanitizers_dep = declare_dependency(compile_args: sanitizer_args + ['-g1'], link_args: sanitizer_args)

driver_aliases = []
foreach target, names : {
  'emulator_does_nothing': ['CtxDisablePeerAccess', 'StreamDestroy', 'StreamDestroy_v2'],
  'emulator_refuses': '''
    CtxEnablePeerAccess CtxGetLimit CtxSetLimit CtxSynchronize DeviceGetUuid EventCreate EventDestroy_v2
    EventRecord EventSynchronize GLGetDevices_v2 GraphicsGLRegisterBuffer GraphicsGLRegisterImage
    GraphicsMapResources GraphicsResourceGetMappedPointer_v2 GraphicsResourceSetMapFlags_v2
    GraphicsSubResourceGetMappedArray GraphicsUnmapResources GraphicsUnregisterResource IpcCloseMemHandle
    IpcGetEventHandle IpcGetMemHandle IpcOpenEventHandle IpcOpenMemHandle LaunchKernel MemAlloc_v2
    MemcpyDtoD_v2 MemcpyDtoDAsync_v2 MemcpyDtoH_v2 MemcpyDtoHAsync_v2 MemcpyHtoD_v2 MemcpyHtoDAsync_v2
    MemsetD2D16_v2 MemsetD2D16Async MemsetD2D32_v2 MemsetD2D32Async MemsetD2D8_v2 MemsetD2D8Async
    ModuleGetFunction ModuleLoadData ModuleUnload TexObjectCreate TexObjectDestroy
  '''.split(),
}
  foreach name : names
    driver_aliases += '-Wl,--defsym=cu@0@=@1@'.format(name, target)
  endforeach
endforeach

emulator_dep = declare_dependency(
  link_with: shared_library(
    'cuda',
    'driver.cpp',
    'gpu.cpp',
    'runtime.cpp',
    'scheduler.cpp',
    soversion: '1',
    include_directories: project_root,
    dependencies: cuda_headers_dep,
    link_args: driver_aliases,
    override_options: ['b_sanitize=none', 'unity=off'],
  ),
  link_args: sanitizer_args,
  dependencies: cuda_headers_dep,
)

cuda_as_cpp = generator(
  find_program('sh'),
  output: '@PLAINNAME@.cpp',
  arguments: ['-c', 'sed "s|%SOURCE%|$(realpath "$1")|" "$0" >"$2"', meson.current_source_dir() / 'as_cpp.cpp.in', '@INPUT@', '@OUTPUT@'],
)

all_emulated_deps = []
foreach name, module : kernel_modules
  uses = [emulator_dep, jpeg_dep, highway_dep, metadata_deps]
  foreach other : module['uses']
    uses += emulated_deps[other]
  endforeach
  kernels = []
  if module['cuda'].length() > 0
    kernels = static_library(
      name + '-emulated-kernels',
      cuda_as_cpp.process(module['cuda']),
      cpp_args: [module.get('args', []), checks_threads ? '-fno-sanitize=thread' : []],
      include_directories: project_root,
      dependencies: [cuda_headers_dep, sanitizers_dep],
      override_options: ['optimization=1', 'unity=off'],
    )
  endif
  simd = []
  if 'simd' in module
    simd = static_library(
      name + '-emulated-simd',
      module['simd'],
      cpp_args: module.get('args', []),
      include_directories: project_root,
      dependencies: [cuda_headers_dep, highway_dep, sanitizers_dep],
      override_options: ['optimization=1', 'unity=off'],
    )
  endif
  library = static_library(
    name + '-emulated',
    module['host'],
    link_whole: [kernels, simd],
    cpp_args: module.get('args', []),
    include_directories: project_root,
    dependencies: uses + sanitizers_dep,
    override_options: ['optimization=1'],
  )
  emulated_deps += {name: declare_dependency(link_with: library, dependencies: uses)}
  all_emulated_deps += emulated_deps[name]
endforeach

subdir('plugin')
