if get_option('benchmarks').disabled()
  subdir_done()
endif

peer_deps = []
foreach peer, libraries : {'npp': ['nppc', 'nppif', 'nppig'], 'nvjpeg': ['nvjpeg']}
  found = cpp.has_header(peer + '.h', dependencies: cuda_headers_dep)
  linked = []
  foreach name : libraries
    linked += cpp.find_library(name, dirs: cuda_library_dirs, required: false)
    found = found and linked[-1].found()
  endforeach
  peer_deps += declare_dependency(
    compile_args: '-DCUDAIMAGE_HAVE_@0@=@1@'.format(peer.to_upper(), found.to_int()),
    dependencies: found ? linked : [],
  )
endforeach

bench_deps = [test_support_dep, peer_deps, kernel_deps['runtime']]
bench_harness = static_library(
  'bench-harness',
  ['bench.cpp', 'main.cpp', 'nvjpeg_encoder.cpp', 'options.cpp', 'timing.cpp'],
  dependencies: bench_deps,
  override_options: ['optimization=2'],
)

# Each folder adds an entry: {'sources': its rows, 'dependencies': what they time}.
bench_sections = {}
subdir('decode')
subdir('encode')
subdir('median')
subdir('bilateral')
subdir('denoise')
subdir('downscale')
subdir('library')
subdir('pipeline')

all_rows = []
all_deps = []
foreach name, section : bench_sections
  deps = [section['dependencies'], bench_deps]
  rows = static_library(name + '-rows', section['sources'], dependencies: deps, override_options: ['optimization=2'])
  # One section alone builds faster while its kernel is being tuned.
  executable(name + '-bench', link_whole: [rows, bench_harness], dependencies: deps, build_by_default: false)
  all_rows += rows
  all_deps += deps
endforeach
executable('cudaimage-bench', link_whole: all_rows + bench_harness, dependencies: all_deps + bench_deps)
