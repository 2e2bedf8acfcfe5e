# The sanitizers would abort where the hooks' tests expect malloc to refuse.
may_refuse = {
  'ASAN_OPTIONS': 'allocator_may_return_null=1',
  'TSAN_OPTIONS': 'allocator_may_return_null=1',
}
foreach name, source : {'hooks': 'hooks_test.c', 'pmr': 'pmr_test.cpp'}
  test(name, executable(name + '_test', source, dependencies: [gsvheap_dep, support_dep, cmocka]),
    env: may_refuse,
    suite: 'integration',
    timeout: 120,
  )
endforeach

foreach name, settings : {
  'allocator': {},
  'coroutine': {'override_options': 'cpp_std=c++20'},
  'no_exceptions': {'override_options': ['cpp_eh=none', 'cpp_rtti=false']},
  'section': {},
}
  library_dep = name == 'section' ? gsvheap_rcu_dep : gsvheap_dep
  if library_dep.found()
    program = executable(name + '_test', name + '_test.cpp',
      dependencies: [library_dep, support_dep, cmocka],
      kwargs: settings,
    )
    test(name, program, suite: 'integration', timeout: 120)
  endif
endforeach

if jobs_dep.found()
  trials = {'recipes': ['jobs/documents.c']}
  # It replaces malloc, as the sanitizers do, and would count red zones.
  if not sanitized and not get_option('checked')
    trials += {'peaks': []}
  endif
  foreach name, more : trials
    test(name,
      executable(name + '_test', name + '_test.c', 'trial.c', more,
        dependencies: [jobs_dep, support_dep, cmocka],
      ),
      suite: 'integration',
      timeout: 300,
    )
  endforeach
endif

# Valgrind 3.19 gives up on clang's default debugging information.
valgrind_can_read = cc.get_id() != 'clang' or '-gdwarf-4' in get_option('c_args')

overrun = find_program('overrun.sh')
if get_option('b_sanitize').contains('address')
  test('hooks-overrun-asan', overrun,
    args: ['use-after-poison', executable('overrun', 'overrun.c', dependencies: gsvheap_dep)],
    suite: 'integration',
  )
elif not sanitized and not meson.is_cross_build() and valgrind.found() and valgrind_can_read
  test('hooks-overrun-valgrind', overrun,
    args: [
      'Invalid write', 'valgrind', '--quiet', '--error-exitcode=1',
      executable('overrun', 'overrun.c', dependencies: gsvheap_dep),
    ],
    suite: 'integration',
    timeout: 120,
  )
endif
