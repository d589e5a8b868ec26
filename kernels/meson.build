# Each folder adds an entry: {'host': C++ files, 'cuda': CUDA files, 'uses': other modules}, and perhaps 'args' for its C++
# and 'simd' for the files that include kernels/core/simd.hpp, which cannot be part of a unity build.
kernel_modules = {}
subdir('core')
subdir('runtime')
subdir('color')
subdir('median')
subdir('bilateral')
subdir('denoise')
subdir('downscale')
subdir('mask')
subdir('motion')
subdir('jpeg')
subdir('tensor')
