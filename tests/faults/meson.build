if sanitized
  subdir_done()
endif

tours = ['arena', 'shared', 'lane', 'pool', 'hooks']
tour_sources = files('inject.c', 'tour.c', 'tours.c')
tour_objects = []
tour_deps = [fake_core_dep]
if gsvheap_rcu_dep.found()
  tours += 'rolling'
  tour_sources += files('rolling_tour.c')
  tour_objects += libgsvheap_rcu.extract_objects(rcu_sources)
  tour_deps += urcu
endif

tours_dep = declare_dependency(
  link_with: static_library('tours', tour_sources,
    c_args: '-DHAVE_ROLLING=@0@'.format(gsvheap_rcu_dep.found().to_int()),
    objects: tour_objects,
    dependencies: tour_deps,
  ),
  link_args: '-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=aligned_alloc,--wrap=free',
  dependencies: tour_deps,
)

faults = executable('faults', 'faults.c', dependencies: tours_dep)
foreach tour : tours
  test('faults-' + tour, faults, args: tour, suite: 'faults', timeout: 1800)
endforeach

# An emulator would apply the limit to itself, or not at all.
if not meson.is_cross_build()
  rlimit = executable('rlimit', 'rlimit.c', dependencies: tours_dep)
  foreach tour : tours + 'threads'
    test('rlimit-' + tour, rlimit, args: tour, suite: 'faults', timeout: 1800)
  endforeach
endif

test('faults-reach-every-function', names_check,
  args: ['--functions', files('tour.c', 'tours.c', 'rolling_tour.c')],
  suite: 'faults',
)
