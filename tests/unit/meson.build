cmocka = dependency('cmocka')

vectors = meson.project_source_root() / '..' / 'shared' / 'vectors'

foreach name : [
  'decide', 'dir', 'escape', 'interpreter', 'keyfile', 'manifest', 'maps', 'merkle', 'message',
  'operand', 'policy', 'resolve', 'secrets', 'signers', 'ssh', 'vectors', 'writer',
]
  test(
    name,
    executable('test_' + name, f'test_@name@.c', dependencies: [launcher, verifier, cmocka]),
    env: {'CMOCKA_MESSAGE_OUTPUT': 'TAP', 'ENCLOS_VECTORS': vectors},
    protocol: 'tap',
    timeout: 120,
  )
endforeach
