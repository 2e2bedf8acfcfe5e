subdir('harness')
if get_option('bench')
  subdir('bench')
endif
if get_option('server') or get_option('tests')
  subdir('server')
endif
