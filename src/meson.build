valgrind = dependency('valgrind', required: get_option('valgrind'))

# The tests build these sources again, with a substitute OS layer or their own instrumentation.
os_source = files('os/os.c')
core_sources = files(
  'os/runs.c', 'os/sort.c', 'os/thread.c', 'os/watch.c',
  'pool/cache.c', 'pool/front.c', 'pool/life.c', 'pool/mapping.c', 'pool/pool.c', 'pool/upkeep.c',
  'block/growth.c', 'block/index.c', 'block/options.c', 'block/owner.c', 'block/supply.c',
  'shared/claim.c', 'shared/cycle.c', 'shared/ranges.c', 'shared/refill.c', 'shared/resize.c',
  'arena/alloc.c', 'arena/checked.c', 'arena/lane.c', 'arena/life.c', 'arena/own.c',
  'arena/recycle.c', 'arena/resize.c', 'arena/rewind.c',
  'lifetime/child.c', 'lifetime/cleanup.c', 'lifetime/end.c',
  'interfaces/hooks.c', 'interfaces/inline.c', 'interfaces/text.c',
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
  'soversion': '0.2',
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
