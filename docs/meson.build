install_man('man/gsvheap.3')

if not get_option('tests')
  subdir_done()
endif

add_languages('cpp', native: false)
fs = import('fs')
blocks = find_program('checks/blocks.sh')
names_check = find_program('checks/names.sh')

# Reading a page makes Meson configure again, and so extract its programs again, when it changes.
pages = run_command('find', '../README.md', '.', '-name', '*.md', check: false)
foreach page : pages.stdout().split()
  fs.read(page)
endforeach

programs = {}
foreach name : run_command(blocks, 'programs', check: true).stdout().split()
  programs += {name: configure_file(command: [blocks, 'show', name], output: name, capture: true)}
endforeach
examples = run_command('find', 'examples', '-maxdepth', '1', '-name', '*.c*', check: true)
foreach name : examples.stdout().split()
  programs += {name: files(name)}
endforeach
foreach file, source : programs
  rolls = run_command('grep', '-q', 'gsv_rolling', source, check: false).returncode() == 0
  library_dep = rolls ? gsvheap_rcu_dep : gsvheap_dep
  if library_dep.found()
    name = fs.stem(file)
    program = executable(name, source, dependencies: library_dep)
    test(name, program, suite: 'examples', timeout: 120)
  endif
endforeach

growing = executable('growing', 'examples/faulty/growing.c', dependencies: gsvheap_dep)
test('observing', find_program('checks/observing.sh'), args: growing, suite: 'examples')

test('excerpts', blocks, args: 'excerpts', suite: 'examples')
test('names-in-manual-page', names_check, args: files('man/gsvheap.3'), suite: 'examples')
if fs.exists('reference.md')
  test('names-in-reference', names_check, args: files('reference.md'), suite: 'examples')
endif
