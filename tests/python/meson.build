# The first Python that has the oracles: a virtual environment on PATH often lacks the distribution's.
oracle_python = disabler()
foreach name : ['/usr/bin/python3', 'python3']
  candidate = find_program(name, required: false)
  if candidate.found() and run_command(candidate, '-c', 'import cv2, PIL, pytest', check: false).returncode() == 0
    oracle_python = candidate
  endif
endforeach
if is_disabler(oracle_python) and get_option('tests').enabled()
  error('The tests need Python with OpenCV, Pillow and pytest')
endif

python_env = plugin_env
python_env.set('CUDAIMAGE_BUILD_DIR', meson.project_build_root())

test(
  'python',
  oracle_python,
  args: ['-m', 'pytest', '-q', '-rs', '-p', 'no:cacheprovider', meson.current_source_dir()],
  env: python_env,
  depends: [plugin, server_programs, example_programs],
  suite: 'python',
  timeout: 900,
)
