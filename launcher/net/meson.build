portable_sources += files(
  'channel.c', 'confine.c', 'dial.c', 'dns.c', 'hello.c', 'http.c', 'link.c', 'proxy.c',
  'relay.c', 'session.c', 'spawn.c', 'tunnel.c', 'upstream.c',
)
