cmocka = dependency('cmocka')

# Test files that others wrote are kept outside the project. Tests that need them skip without them.
vectors = meson.project_source_root() / '..' / 'shared' / 'vectors'

foreach name : [
  'decide', 'dir', 'escape', 'keyfile', 'manifest', 'merkle', 'message', 'resolve', 'signers',
  'ssh', 'writer',
]
  test(
    name,
    executable('test_' + name, f'test_@name@.c', dependencies: [launcher, verifier, cmocka]),
    env: {'CMOCKA_MESSAGE_OUTPUT': 'TAP', 'ENCLOS_VECTORS': vectors},
    protocol: 'tap',
    timeout: 120,
  )
endforeach
