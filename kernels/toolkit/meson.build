# nvcc is driven directly: Meson 1.0's CUDA support neither tracks headers nor links the runtime statically.
if get_option('nvcc') != ''
  nvcc = find_program(get_option('nvcc'), native: true)
else
  nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', native: true, required: not get_option('python'))
endif
if not nvcc.found()
  # pip has installed one for this build.
  script = 'import nvidia.cu13 as toolkit; print(toolkit.__path__[0])'
  nvcc = find_program(run_command(python, '-c', script, check: true).stdout().strip() / 'bin/nvcc', native: true)
endif

host_search = run_command(
  meson.project_source_root() / 'scripts/lib/find-host-compiler.sh', nvcc.full_path(), cpp.cmd_array()[-1],
  check: false,
)
if host_search.returncode() != 0
  error('@0@ fails on this system @1@scripts/build finds or installs compilers that work together.'.format(
    nvcc.full_path(), host_search.stdout()))
endif
nvcc_host = host_search.stdout().strip()

nvcc_file = run_command('realpath', nvcc.full_path(), check: true).stdout().strip()
cuda_root = fs.parent(fs.parent(nvcc_file))
cuda_include_args = []
cuda_library_dirs = []
is_arm = host_machine.cpu_family() == 'aarch64'
cuda_targets = [cuda_root / 'targets' / host_machine.cpu_family() + '-linux']
if is_arm
  cuda_targets += cuda_root / 'targets/sbsa-linux'
endif
foreach root : cuda_targets + cuda_root
  if cuda_include_args.length() == 0 and root != '/usr' and fs.exists(root / 'include/cuda_runtime.h')
    cuda_include_args = ['-isystem' + root / 'include']
    cuda_library_dirs = [root / 'lib64', root / 'lib']
  endif
endforeach

cuda_headers_dep = declare_dependency(compile_args: cuda_include_args, dependencies: dependency('threads'))
cuda_runtime_dep = declare_dependency(
  dependencies: [
    cuda_headers_dep,
    cpp.find_library('cudart_static', dirs: cuda_library_dirs, static: true),
    cpp.find_library('dl'),
    cpp.find_library('rt'),
  ],
)

cuda_architectures = []
foreach architecture : get_option('gpu_architectures')
  if architecture.version_compare('>= 75')
    cuda_architectures += architecture
  else
    warning('Leaving out @0@, which is older than Turing (75). The CPU backend runs in place of such a GPU.'.format(architecture))
  endif
endforeach
if cuda_architectures.length() == 0 and get_option('gpu_architectures').length() > 0
  cuda_architectures = ['75']
elif cuda_architectures.length() == 0
  known = run_command(nvcc, '--list-gpu-code', check: true).stdout().split()
  # Code for x.0 runs on every x.y, so Ada runs Ampere's. Jetson Orin and Thor need their own.
  foreach architecture : ['75', '80', '90', '100', '120'] + (is_arm ? ['87', '110'] : [])
    if 'sm_' + architecture in known
      cuda_architectures += architecture
    endif
  endforeach
endif

nvcc_args = [
  '-std=c++20',
  '-O3',
  '--expt-relaxed-constexpr',
  '-ccbin=' + nvcc_host,
  '-Xcompiler=-fPIC,-fvisibility=hidden,-fno-strict-aliasing,-Wall,-Wextra,-Wno-unknown-pragmas',
  '-Xcompiler=-Wno-stringop-overflow',  # GCC 13 and later take a write to one member array for an overflow of another
  '-Xfatbin=-compress-all',
  '-I' + meson.project_source_root(),
  '-I' + meson.project_source_root() / 'engine/include',
]
foreach architecture : cuda_architectures
  nvcc_args += '-gencode=arch=compute_@0@,code=sm_@0@'.format(architecture)
endforeach
# PTX of the first architecture serves future GPUs, and lets CUDA_FORCE_PTX_JIT=1 test its code on any GPU.
nvcc_args += '-gencode=arch=compute_@0@,code=compute_@0@'.format(cuda_architectures[0])
if get_option('werror')
  nvcc_args += ['--Werror=all-warnings', '-Xcompiler=-Werror']
endif
if get_option('debug')
  nvcc_args += '-lineinfo'
endif

summary({'nvcc': nvcc.full_path(), 'Its host compiler': nvcc_host, 'GPUs': cuda_architectures}, section: 'CUDA', list_sep: ', ')

# Meson does the same for the C++ compiler.
ccache = find_program('ccache', native: true, required: false)
cuda_compiler = generator(
  ccache.found() ? ccache : nvcc,
  output: '@PLAINNAME@.o',
  depfile: '@PLAINNAME@.d',
  arguments: (ccache.found() ? [nvcc.full_path()] : []) + nvcc_args + ['-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'],
)
