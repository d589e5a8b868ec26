# libFuzzer comes with Clang. scripts/fuzz sets up such a build.
if cpp.get_id() != 'clang' or not is_variable('emulator_dep')
  subdir_done()
endif

fuzzed_host = []
fuzzed_cuda = []
fuzzed_simd = []
foreach name : ['jpeg', 'jpeg-decode']
  fuzzed_host += kernel_modules[name]['host']
  fuzzed_cuda += kernel_modules[name]['cuda']
  fuzzed_simd += kernel_modules[name].get('simd', [])
endforeach

fuzz_deps = [sanitizers_dep, emulated_deps['color'], test_support_dep]
fuzzed = []
# Tracing every comparison of every emulated thread would cost most of the runs, and finds nothing there.
foreach name, part : {
  'host': [fuzzed_host, [], 'on'],
  'simd': [fuzzed_simd, [], 'off'],
  'kernels': [cuda_as_cpp.process(fuzzed_cuda), '-fno-sanitize-coverage=trace-cmp', 'off'],
}
  fuzzed += static_library(
    'fuzzed-' + name,
    part[0],
    cpp_args: ['-fsanitize=fuzzer-no-link', part[1]],
    dependencies: fuzz_deps,
    override_options: ['optimization=1', 'unity=' + part[2]],
    build_by_default: false,
  )
endforeach

fuzz_programs = []
foreach name : ['header', 'exif', 'framer', 'kernels']
  fuzz_programs += executable(
    name + '-fuzzer',
    name + '_fuzzer.cpp',
    link_with: fuzzed,
    link_args: '-fsanitize=fuzzer',
    dependencies: fuzz_deps,
    override_options: ['optimization=1'],
    build_by_default: false,
  )
endforeach

fuzz_programs += executable(
  'write-seeds',
  'write_seeds.cpp',
  '../kernels/decode/files.cpp',
  dependencies: [test_support_dep, emulated_deps['color']],
  override_options: ['optimization=0'],
  build_by_default: false,
)
alias_target('fuzzers', fuzz_programs)
