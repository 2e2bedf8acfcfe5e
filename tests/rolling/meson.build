if not gsvheap_rcu_dep.found()
  subdir_done()
endif

rolling_deps = [gsvheap_rcu_dep, urcu, unit_dep]
rolling_test = {'suite': 'rolling', 'timeout': 120}
fixture = files('fixture.c')

programs = {
  'generations': [],
  'flush': [],
  'limits': [],
  'grace': [],
  'flavors': [dependency('liburcu-memb'), dependency('liburcu-qsbr')],
  'exit': [],
}
# The sanitizers' own locks do not survive a fork of several threads, nor does qemu-user 7.
if not sanitized and not meson.is_cross_build()
  programs += {'fork': [], 'host': [dependency('dl')]}
endif
foreach name, extra : programs
  program = executable(name, name + '.c', fixture, dependencies: [rolling_deps, extra])
  test('rolling-' + name, program, kwargs: rolling_test)
  if name == 'fork'
    test('rolling-gvisor', find_program('under-gvisor'), args: program, kwargs: rolling_test)
  endif
endforeach

memtable = files('../../docs/examples/memtable/main.c', '../../docs/examples/memtable/store.c')
test('rolling-memtable', executable('memtable', memtable, dependencies: gsvheap_rcu_dep),
  kwargs: rolling_test,
)

test('rolling-intern',
  executable('intern', '../../docs/examples/intern.c', dependencies: gsvheap_rcu_dep),
  kwargs: rolling_test,
)

if get_option('default_library') != 'static'
  unload = executable('unload', 'unload.c',
    include_directories: public_include,
    dependencies: [support_dep, dependency('dl')],
  )
  test('rolling-unload', unload, args: libgsvheap_rcu, kwargs: rolling_test)
endif

# An ordinary build instruments only these programs, as a user of the installed library would.
tsan = '-fsanitize=thread'
native_glibc = not meson.is_cross_build() and cc.has_header_symbol('features.h', '__GLIBC__')
if sanitized ? get_option('b_sanitize') == 'thread' : native_glibc and cc.has_link_argument(tsan)
  instrumented = {'c_args': tsan, 'link_args': tsan}
  race = executable('race', 'race.c', fixture, dependencies: rolling_deps, kwargs: instrumented)
  tsan_test = rolling_test + {'suite': ['rolling', 'tsan']}
  test('rolling-tsan-ordered', race, args: 'ordered', kwargs: tsan_test)
  test('rolling-tsan-skipped', find_program('expect-race'), args: [race, 'skipped'],
    kwargs: tsan_test,
  )
  if not sanitized
    test('rolling-tsan-memtable',
      executable('memtable-tsan', memtable, dependencies: gsvheap_rcu_dep, kwargs: instrumented),
      kwargs: tsan_test,
    )
  endif
endif
