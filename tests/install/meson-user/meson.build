project('user', 'c', default_options: 'wrap_mode=forcefallback')

executable('readme', 'readme.c', dependencies: dependency('gsvheap'))
executable('intern', 'intern.c', dependencies: dependency('gsvheap-rcu'))
