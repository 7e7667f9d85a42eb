portable_sources += files(
  'authority.c', 'gateways.c', 'gather.c', 'held.c', 'login_store.c', 'login_view.c', 'roots.c',
  'tokens.c',
)
