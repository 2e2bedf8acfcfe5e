if sanitized or meson.is_cross_build()
  subdir_done()
endif

tree = meson.project_source_root()
# name: [script, arguments]
checks = {
  'install': ['check', [tree, meson.project_version()]],
  'embedded': ['embedded', [tree]],
}
if get_option('default_library') == 'both'
  libraries = [libgsvheap.get_shared_lib(), libgsvheap.get_static_lib()]
  checks += {'copies': ['copies/check', [tree] + libraries]}
endif
# The stored description has this processor's va_list and wchar_t.
if host_machine.cpu_family() == 'x86_64'
  checks += {'abi': ['abi/check', []]}
endif

foreach name, command : checks
  test(name, find_program(command[0]),
    args: command[1],
    env: {'CC': ' '.join(cc.cmd_array())},
    suite: 'install',
    timeout: 600,
  )
endforeach
