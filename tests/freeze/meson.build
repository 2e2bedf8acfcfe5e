# The stepper is x86-64's, and the code that it steps must be the shipped code.
if (host_machine.cpu_family() != 'x86_64' or sanitized or get_option('checked') or
    get_option('b_coverage') or not cc.has_function('_Fork'))
  subdir_done()
endif

# Lazy binding would put the dynamic linker inside the first of each call.
step_dep = declare_dependency(
  sources: 'step.c',
  link_args: '-Wl,-z,now',
  dependencies: [gsvheap_dep, support_dep, dependency('dl')],
)
freeze = executable('freeze', 'freeze.c', 'scenes.c', 'world.c', dependencies: step_dep)
livelock = executable('livelock', 'livelock.c', 'world.c', dependencies: step_dep)

foreach group : ['alloc', 'install', 'life', 'pool']
  test('freeze-' + group, freeze, args: ['rivals', group], suite: 'freeze', timeout: 1800)
endforeach
test('freeze-signal', freeze, args: 'signal', suite: 'freeze', timeout: 1800)
test('freeze-livelock', livelock, suite: 'freeze', timeout: 1800)

if gsvheap_rcu_dep.found()
  freeze_rolling = executable('freeze-rolling', 'freeze.c', 'rolling.c',
    dependencies: [step_dep, gsvheap_rcu_dep],
  )
  test('freeze-rolling', freeze_rolling, args: 'rivals', env: {'LD_BIND_NOW': '1'}, suite: 'freeze',
    timeout: 1800)
endif
