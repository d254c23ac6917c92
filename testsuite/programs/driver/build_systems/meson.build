project('sums', 'c', default_options: ['c_std=c11'])
openmp = shared_library('openmp', 'openmp.c', dependencies: dependency('openmp'))
openacc = static_library('openacc', 'openacc.c', c_args: '-fopenacc')
executable('sums', 'main.c', link_with: [openmp, openacc])
