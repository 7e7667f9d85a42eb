cmocka = dependency('cmocka')

vectors = meson.project_source_root() / '..' / 'shared' / 'vectors'

foreach name : [
  'carry', 'settings',
  'credential', 'decide', 'dir', 'escape', 'git', 'graph', 'hello', 'history', 'host', 'http',
  'interpreter', 'keyfile', 'manifest', 'maps', 'merkle', 'message', 'network', 'operand', 'policy',
  'quote', 'requirements', 'resolve', 'roles', 'secrets', 'signers', 'ssh', 'suggest', 'upstream',
  'vectors', 'writer', 'dns', 'git_config',
  'filter', 'path_pattern', 'request', 'yaml_list',
]
  if not is_ported and name in ['filter', 'interpreter', 'maps', 'operand', 'resolve']
    continue # These are parts of the monitor.
  endif
  test(
    name,
    executable('test_' + name, f'test_@name@.c', dependencies: [launcher, verifier, cmocka]),
    env: {'CMOCKA_MESSAGE_OUTPUT': 'TAP', 'ENCLOS_VECTORS': vectors},
    protocol: 'tap',
    timeout: 120,
  )
endforeach
