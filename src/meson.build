# sources.txt is the one list, which CMakeLists.txt and users' Makefiles read too. The tests build
# these again, with a substitute OS layer or their own instrumentation.
core_sources = []
rcu_sources = []
foreach name : import('fs').read('sources.txt').split()
  if name == 'os/os.c'
    os_source = files(name)
  elif name.startswith('rcu/')
    rcu_sources += files(name)
  else
    core_sources += files(name)
  endif
endforeach
private_include = include_directories('.')
core_deps = [ck, threads]
has_memcheck = cc.has_header('valgrind/memcheck.h', required: get_option('valgrind'))
core_args = has_memcheck ? [] : ['-DNVALGRIND']

# nodelete: a thread that exits after dlclose still runs the library's thread-exit destructor.
symbols = meson.current_source_dir() / 'gsvheap.map'
nodelete = '-Wl,-z,nodelete'
installed_library = {
  'link_args': [nodelete, '-Wl,--version-script=' + symbols],
  'link_depends': symbols,
  'gnu_symbol_visibility': 'hidden',
  'version': meson.project_version(),
  'soversion': '0.2',
  'install': true,
}
speed_args = ['-fno-plt', '-fno-semantic-interposition'] + cc.get_supported_arguments('-mprfchw')

libgsvheap = library('gsvheap', core_sources, os_source,
  include_directories: public_include,
  dependencies: core_deps,
  c_args: core_args + speed_args + (get_option('checked') ? ['-DGSV_CHECKED=1'] : []),
  kwargs: installed_library,
)
gsvheap_dep = declare_dependency(
  link_with: libgsvheap,
  link_args: get_option('default_library') == 'static' ? nodelete : [],
  include_directories: public_include,
  dependencies: threads,
)
meson.override_dependency('gsvheap', gsvheap_dep)

pkgconfig = import('pkgconfig')
# Given the target, Meson would make users install the headers that only this build needs.
pkgconfig.generate(
  name: 'gsvheap',
  description: 'Arena allocators for servers',
  libraries: ['-L${libdir}', '-lgsvheap'],
  libraries_private: [nodelete, threads],
)

install_data('gdb/gsvheap_gdb.py', install_dir: get_option('datadir') / 'gsvheap')

subdir('cmake')
subdir('rcu')
