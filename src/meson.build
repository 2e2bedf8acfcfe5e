valgrind = dependency('valgrind', required: get_option('valgrind'))

# The tests build these sources again, with a substitute OS layer or their own instrumentation.
os_source = files('os.c')
core_sources = files(
  'arena.c', 'block.c', 'cache.c', 'checked.c', 'child.c', 'cleanup.c', 'format.c', 'hooks.c',
  'inline.c', 'lane.c', 'mapping.c', 'options.c', 'pool.c', 'pool_life.c', 'ranges.c', 'resize.c',
  'rewind.c', 'shared.c', 'shared_life.c', 'stripes.c', 'text.c', 'thread.c', 'watch.c',
)
private_include = include_directories('.')
core_deps = [ck, threads, valgrind.partial_dependency(compile_args: true, includes: true)]
core_args = ['-DGSV_VALGRIND=@0@'.format(valgrind.found().to_int())]

# nodelete: a thread that exits after dlclose still runs the library's thread-exit destructor.
symbols = meson.current_source_dir() / 'gsvheap.map'
nodelete = '-Wl,-z,nodelete'
installed_library = {
  'link_args': [nodelete, '-Wl,--version-script=' + symbols],
  'link_depends': symbols,
  'gnu_symbol_visibility': 'hidden',
  'version': meson.project_version(),
  'soversion': 0,
  'install': true,
}
speed_args = ['-fno-plt', '-fno-semantic-interposition']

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

subdir('cmake')
subdir('rcu')
