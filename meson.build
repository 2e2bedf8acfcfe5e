project('gsvheap', 'c',
  version: '0.2.0',
  license: 'MIT',
  meson_version: '>=1.0.0',
  default_options: [
    'buildtype=debugoptimized',
    'default_library=both',
    'c_std=c2x',
    'warning_level=2',
  ],
)

cc = meson.get_compiler('c')
assert(cc.version().version_compare(cc.get_id() == 'clang' ? '>=22' : '>=16'),
  'gsvheap is written in C23, and needs GCC 16 or Clang 22')
# Meson 1.0 calls C23 c2x, and has no name for C++23.
add_project_arguments('--std=c++23', language: 'cpp')
add_project_arguments('-D_GNU_SOURCE', language: 'c')
add_project_arguments(
  cc.get_supported_arguments(
    '-Wcast-qual', '-Wconversion', '-Wformat=2', '-Wmissing-prototypes', '-Wpedantic', '-Wshadow',
    '-Wstrict-prototypes', '-Wundef', '-Wvla', '-Wwrite-strings',
  ),
  language: 'c',
)

public_include = include_directories('include')
threads = dependency('threads')
# Only its inline stack and ring are used, so nothing links to it.
ck = dependency('ck', version: '>=0.7.1').partial_dependency(compile_args: true, includes: true)

install_subdir('include/gsvheap', install_dir: get_option('includedir'))
subdir('src')

if not meson.is_subproject()
  if get_option('tests') or get_option('bench')
    subdir('docs/examples/recipes')
    subdir('tests/integration/jobs')
  endif
  subdir('stress')
  subdir('docs')
  if get_option('tests')
    subdir('tests')
  endif
endif
