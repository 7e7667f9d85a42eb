portable_sources += files(
  'body.c', 'channel.c', 'confine.c', 'dial.c', 'dns.c', 'echo_mask.c', 'forward.c', 'grant_form.c',
  'hello.c', 'http.c', 'inspect.c', 'link.c', 'proxy.c', 'relay.c', 'renew.c', 'screen.c',
  'session.c', 'spawn.c', 'stream.c', 'tls.c', 'tunnel.c', 'upstream.c',
)
