# The sanitizers would abort where the hooks' tests expect malloc to refuse.
may_refuse = {
  'ASAN_OPTIONS': 'allocator_may_return_null=1',
  'TSAN_OPTIONS': 'allocator_may_return_null=1',
}
test('hooks', executable('hooks_test', 'hooks_test.c', dependencies: [gsvheap_dep, unit_dep]),
  env: may_refuse,
  suite: 'integration',
  timeout: 120,
)

foreach name, settings : {
  'allocator': {},
  'coroutine': {},
  'no_exceptions': {'override_options': ['cpp_eh=none', 'cpp_rtti=false']},
  'pmr': {},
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
