urcu = dependency('liburcu-bp', version: '>=0.13', required: get_option('rcu'),
  include_type: 'system',
)
if not urcu.found()
  gsvheap_rcu_dep = dependency('', required: false)
  subdir_done()
endif

libgsvheap_rcu = library('gsvheap-rcu', rcu_sources,
  dependencies: [gsvheap_dep, urcu],
  c_args: speed_args,
  install_rpath: '$ORIGIN', # a program's own run path does not reach the core through this library
  kwargs: installed_library,
)
gsvheap_rcu_dep = declare_dependency(link_with: libgsvheap_rcu, dependencies: gsvheap_dep)
meson.override_dependency('gsvheap-rcu', gsvheap_rcu_dep)

# Spelt out, as for the core: a user of the shared library needs no other package's files.
pkgconfig.generate(
  name: 'gsvheap-rcu',
  description: 'An arena that can be reset under live traffic',
  requires: 'gsvheap',
  libraries: ['-L${libdir}', '-lgsvheap-rcu'],
  libraries_private: ['-L' + urcu.get_variable('libdir'), '-lurcu-bp', '-lurcu-common'],
)
