# Each folder adds an entry: {'host': C++ files, 'cuda': CUDA files, 'uses': other modules}.
kernel_modules = {}
subdir('core')
subdir('runtime')
subdir('color')
subdir('median')
subdir('bilateral')
subdir('denoise')
subdir('downscale')
subdir('mask')
subdir('jpeg')
subdir('tensor')

kernel_deps = {}
foreach name, module : kernel_modules
  uses = [cuda_runtime_dep, jpeg_dep, metadata_deps]
  foreach other : module['uses']
    uses += kernel_deps[other]
  endforeach
  library = static_library(
    name,
    module['host'],
    module['cuda'].length() > 0 ? cuda_compiler.process(module['cuda']) : [],
    include_directories: project_root,
    dependencies: uses,
    gnu_symbol_visibility: 'hidden',
    pic: true,
    build_by_default: false,
  )
  kernel_deps += {
    name: declare_dependency(link_with: library, include_directories: project_root, dependencies: uses),
  }
endforeach

kernels_dep = []
foreach name, module_dep : kernel_deps
  kernels_dep += module_dep
endforeach
